"""One page of a dataset's pictures with their boxes: the faulty first, then some of each class."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from lb_plugins.colors import behavior_colors
from lb_plugins.datasets.findings import Finding, Kind, legible
from lb_plugins.datasets.samples import Sample
from lb_plugins.datasets.sampling import spread
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.pictures import as_jpeg, read_picture

_WIDTH, _HEIGHT, _CAPTION, _COLUMNS, _TILES, _OF_A_KIND = 480, 300, 20, 4, 32, 2
_FAULT, _PLAIN = "#c00000", "#404040"
_TITLES = {
    Kind.LEAK: "leak", Kind.LOOK_ALIKE: "look-alike name", Kind.OUTSIDE: "box outside",
    Kind.NO_AREA: "box with no area", Kind.DOUBLED: "doubled box",
}  # fmt: skip


def write_contact_sheet(
    samples: Sequence[Sample], faults: Sequence[Finding], names: list[str], path: Path
) -> None:
    by_path, tiles = {sample.path: sample for sample in samples}, list[tuple[Sample, str]]()
    for kind, title in _TITLES.items():
        own = {one.picture: one for one in faults if one.kind == kind and one.picture in by_path}
        for fault in list(own.values())[:_OF_A_KIND]:
            tiles += [(by_path[at], title) for at in (fault.picture, fault.twin) if at]
    examples = {box.label: sample for sample in samples for box in sample.labels.boxes}
    others = dict.fromkeys(
        [*examples.values(), *(samples[at] for at in spread(len(samples), _TILES - len(tiles)))]
    )
    shown = {sample for sample, _ in tiles}
    tiles = (tiles + [(sample, "") for sample in others if sample not in shown])[:_TILES]
    sheet = np.full((max(1, -(-len(tiles) // _COLUMNS)), _HEIGHT, _COLUMNS, _WIDTH, 3), 255, np.uint8)
    for index, (sample, title) in enumerate(tiles):
        sheet[index // _COLUMNS, :, index % _COLUMNS] = _tile(sample, title, behavior_colors(names))
    path.write_bytes(as_jpeg(sheet.reshape(-1, _COLUMNS * _WIDTH, 3)))


def _tile(sample: Sample, title: str, colors: dict[str, str]) -> np.ndarray:
    scale = min((_WIDTH - 8) / sample.size[0], (_HEIGHT - _CAPTION - 8) / sample.size[1])
    width, height = (max(1, round(side * scale)) for side in sample.size)
    tile = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    picture = cv2.resize(read_picture(sample.path), (width, height), interpolation=cv2.INTER_AREA)
    tile[_CAPTION : _CAPTION + height, 2 : 2 + width] = picture
    for box, edges in zip(sample.labels.boxes, sample.labels.edges * scale + [2, _CAPTION] * 2, strict=True):
        draw_box(tile, tuple(edges), box.label, colors[box.label])
    caption = " · ".join(
        filter(
            None, [title, sample.split, sample.labels.model and "model-labelled", legible(sample.path.name)]
        )
    )
    draw_box(tile, (0, _CAPTION - 2, width + 3, _CAPTION + height + 1), caption, _FAULT if title else _PLAIN)
    return tile
