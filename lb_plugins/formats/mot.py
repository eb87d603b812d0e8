"""MOTChallenge text files, and DarkLabel's, which are the same with the columns in any order."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import polars as pl

from lb_plugins.errors import InputError
from lb_plugins.formats.files import reading

MOT_COLUMNS = ("frame", "id", "x1", "y1", "w", "h", "score")
# What people and DarkLabel call the columns.
_SYNONYMS = {
    "fn": "frame", "frame_id": "frame", "track": "id", "track_id": "id", "left": "x1", "bb_left": "x1",
    "x": "x1", "top": "y1", "bb_top": "y1", "y": "y1", "width": "w", "bb_width": "w", "height": "h",
    "bb_height": "h", "conf": "score", "confidence": "score",
}  # fmt: skip
_BOXES = [("x1", "y1", "w", "h"), ("x1", "y1", "x2", "y2"), ("cx", "cy", "w", "h")]
_SPACED = re.compile(r"^[^,]*$|\d +[-\d][\d.,]* +[-\d]")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_OUR_LINE = re.compile(rb"(\d+,\d+(,-?\d+\.\d{3}){5},-1,-1,-1\r?\n)?")


class Row(NamedTuple):
    """`score` is None where the file gives none, or -1."""

    line: int
    frame: int
    id: int
    box: tuple[float, float, float, float]
    score: float | None


def read_rows(path: Path, columns: Sequence[str] = MOT_COLUMNS) -> Iterator[Row]:
    """Read in the file's order. A header that names the columns overrides `columns`; a title is skipped."""
    layout = _layout(columns)
    if layout is None:
        raise InputError(
            f"The columns {','.join(columns)} need fn, and x1,y1,w,h or x1,y1,x2,y2 or cx,cy,w,h among them."
        )
    started, count = False, 0
    with reading(path, "MOT"), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                cells = _cells(line)
                if not any(cells) or cells[0].startswith("#"):
                    continue
                started = started or sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:8]) >= 4
                if not started:
                    layout = _layout(cells) or layout
                    continue
                yield _row(number, cells, layout)
            except (ValueError, csv.Error) as error:
                raise InputError(
                    f"{path}, line {number}: {error}. The line is: {line.strip()[:80]}"
                ) from error
            count += 1
    if not count:
        raise InputError(f"{path} has no boxes. Each line should be {','.join(columns)}.")


def _cells(line: str) -> list[str]:
    """Where commas do not separate the cells, they are decimal commas."""
    line = line.rstrip()
    separator = ";" if ";" in line else "\t" if "\t" in line else " " if _SPACED.search(line) else ","
    cells = next(csv.reader([line.lstrip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().replace(",", ".") for cell in cells]


def _layout(names: Sequence[str]) -> dict[str, int] | None:
    """Where the columns that we use are, or None if these names do not make a frame and a box."""
    plain = [name.strip().lower().replace(" ", "_") for name in names]
    # The first of a name wins: MOT's own header ends in x, y and z, which are not the box.
    found = {_SYNONYMS.get(name, name): index for index, name in reversed(list(enumerate(plain)))}
    box = next((box for box in _BOXES if found.keys() >= set(box)), None)
    if box is None or "frame" not in found:
        return None
    return {name: found[name] for name in ("frame", "id", *box, "score") if name in found}


def _row(number: int, cells: list[str], layout: dict[str, int]) -> Row:
    values = {"id": -1.0, "score": -1.0}
    for name, index in layout.items():
        if name == "score" and index >= len(cells):
            continue
        try:
            values[name] = float(cells[index])
        except (IndexError, ValueError):
            values[name] = math.nan
        if not abs(values[name]) < 1e9:
            raise ValueError(f"column {index + 1}, {name}, should be a number of up to nine digits")
    if values["frame"] < 0 or values["frame"] % 1 or values["id"] % 1:
        raise ValueError("the frame and the id should be whole numbers, and the frame not negative")
    width = values["w"] if "w" in values else values["x2"] - values["x1"]
    height = values["h"] if "h" in values else values["y2"] - values["y1"]
    if width < 0 or height < 0:
        raise ValueError("the box has a negative width or height")
    left = values["x1"] if "x1" in values else values["cx"] - width / 2
    top = values["y1"] if "y1" in values else values["cy"] - height / 2
    score = None if values["score"] == -1 else values["score"]
    return Row(
        number, int(values["frame"]), int(values["id"]), (left, top, left + width, top + height), score
    )


def is_our_result(path: Path) -> bool:
    """Whether a file is as `write_tracks` leaves one, which ground truth and detections are not."""
    with path.open("rb") as file:
        return bool(_OUR_LINE.fullmatch(file.readline(200)))


def write_tracks(tracks: pl.DataFrame, file: TextIO) -> None:
    """Append rows of frame, animal, x1, y1, x2, y2 and confidence. An interpolated box has the score 0."""
    rows = tracks.select(
        "frame",
        "animal",
        "x1",
        "y1",
        (pl.col("x2") - pl.col("x1")).alias("w"),
        (pl.col("y2") - pl.col("y1")).alias("h"),
        pl.col("confidence").fill_null(0),
        *(pl.lit(-1).alias(axis) for axis in "xyz"),
    )
    file.write(rows.write_csv(include_header=False, float_precision=3, float_scientific=False))
