"""Labelme's JSON files."""

import base64
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lb_plugins.formats.files import reading
from lb_plugins.formats.labelled import MODEL_LABELLED, UNNAMED_MODEL, Box, Labelled

AREAS = ("polygon", "rectangle", "oriented_rectangle", "circle")


class Shape(NamedTuple):
    """`points` are the corners, in order, of any of the `AREAS`, and otherwise as Labelme has them."""

    label: str
    kind: str
    points: np.ndarray


class Drawing(NamedTuple):
    image: str
    size: tuple[int, int]
    shapes: list[Shape]


def read_labelme(path: Path) -> Drawing:
    with reading(path, "Labelme"):
        content = json.loads(path.read_bytes())
        shapes = [_shape(shape) for shape in content["shapes"]]
        size = int(content["imageWidth"]), int(content["imageHeight"])
        return Drawing(content["imagePath"].replace("\\", "/"), size, shapes)


def labelme_picture(content: dict[str, Any]) -> Labelled:
    """Outlines with one label and one group id are the parts of one animal, as in Labelme's own exports."""
    animals, others = defaultdict(list), []
    for index, entry in enumerate(content["shapes"]):
        label, kind, points = _shape(entry)
        if kind in ("point", "points", "line", "linestrip"):
            others.append(kind)
            continue
        if kind not in (*AREAS, "mask", "rotation"):  # The last is X-AnyLabeling's turned box.
            raise ValueError(f"there is no shape_type {kind!r}")
        is_part = kind in ("polygon", "mask") and entry.get("group_id") is not None
        animals[label, f"group {entry['group_id']}" if is_part else index].append(points)
    marks = [
        flag.removeprefix(MODEL_LABELLED).removeprefix(" by ") or UNNAMED_MODEL
        for flag, ticked in (content.get("flags") or {}).items()
        if ticked and flag.startswith(MODEL_LABELLED)
    ]
    width, height = content.get("imageWidth"), content.get("imageHeight")
    return Labelled(
        content["imagePath"].replace("\\", "/"),
        (int(width), int(height)) if width and height else None,
        [Box.around(label, np.concatenate(parts)) for (label, _), parts in animals.items()],
        marks[0] if marks else None,
        others,
        embedded=bool(content.get("imageData")),
    )


def embedded_picture(path: Path) -> bytes:
    with reading(path, "Labelme"):
        return base64.b64decode(json.loads(path.read_bytes())["imageData"])


def write_labelme(picture: Labelled, path: Path) -> None:
    """A model's mark is a flag, which Labelme shows as a box to untick."""
    width, height = picture.size or (None, None)
    shapes = [
        {
            "label": label, "points": np.array(edges, float).reshape(2, 2).round(2).tolist(),
            "group_id": None, "description": "", "shape_type": "rectangle", "flags": {}, "mask": None,
        }
        for label, *edges in picture.boxes
    ]  # fmt: skip
    content = {
        "version": "5.5.0",
        "flags": {f"{MODEL_LABELLED} by {picture.model}": True} if picture.model else {},
        "shapes": shapes,
        "imagePath": picture.image,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    path.write_text(json.dumps(content, indent=2), encoding="utf-8")


def corners(points: np.ndarray) -> np.ndarray:
    """Of the upright rectangle around the points."""
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _shape(entry: dict[str, Any]) -> Shape:
    label, kind = entry["label"], entry.get("shape_type") or "polygon"
    points = np.array(entry["points"], float).reshape(-1, 2)
    if kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        points = points[0] + np.hypot(*(points[1] - points[0])) * np.c_[np.cos(turns), np.sin(turns)]
    return Shape(label.strip(), kind, corners(points) if kind == "rectangle" else points)
