"""Labelme's JSON files."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lb_plugins.errors import InputError, describe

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
    try:
        content = json.loads(path.read_bytes())
        shapes = [
            _shape(shape["label"], shape.get("shape_type") or "polygon", np.array(shape["points"], float))
            for shape in content["shapes"]
        ]
        size = int(content["imageWidth"]), int(content["imageHeight"])
        return Drawing(content["imagePath"].replace("\\", "/"), size, shapes)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a Labelme file ({describe(error)}).") from error


def corners(points: np.ndarray) -> np.ndarray:
    """Of the upright rectangle around the points."""
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _shape(label: str, kind: str, points: np.ndarray) -> Shape:
    points = points.reshape(-1, 2)
    if kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        points = points[0] + np.hypot(*(points[1] - points[0])) * np.c_[np.cos(turns), np.sin(turns)]
    return Shape(label.strip(), kind, corners(points) if kind == "rectangle" else points)
