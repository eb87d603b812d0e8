"""The VIA-tracks CSV from which the movement package loads boxes."""

from typing import TextIO

import polars as pl

HEADER = (
    "filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes\n"
)


def write_boxes(tracks: pl.DataFrame, file: TextIO) -> None:
    """Append whole frames, from frame, animal, x1, y1, x2, y2 and confidence. An interpolated box has 0."""
    x1, y1, x2, y2 = (pl.col(edge).cast(pl.Float64) for edge in ("x1", "y1", "x2", "y2"))
    box = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
    confidence = pl.col("confidence").cast(pl.Float64).fill_null(0).round(3)
    rows = tracks.select(
        filename=pl.format("frame_{}.png", pl.col("frame").cast(pl.String).str.zfill(8)),
        file_size=0,
        file_attributes=pl.struct("frame").struct.json_encode(),
        region_count=pl.len().over("frame"),
        region_id=pl.int_range(pl.len()).over("frame"),
        shape=pl.struct(
            pl.lit("rect").alias("name"), *(own.round(3).alias(key) for key, own in box.items())
        ).struct.json_encode(),
        attributes=pl.struct(pl.col("animal").alias("track"), confidence).struct.json_encode(),
    )
    file.write(rows.write_csv(include_header=False))
