"""A picture with boxes, as every labelling format is read into and written from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

MODEL_LABELLED = "model-labelled"
UNNAMED_MODEL = "an unnamed model"
SPLITS = ("train", "val", "test")
_SPLIT = re.compile(
    r"(?:.*[-_ .])?(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)"
    r"(?:\d{4}|[-_ ](?:data|set|images))?",
    re.I,
)


class Box(NamedTuple):
    """In pixels of the upright picture."""

    label: str
    x1: float
    y1: float
    x2: float
    y2: float

    @classmethod
    def around(cls, label: str, points: ArrayLike) -> "Box":
        """From x, y pairs in any order."""
        pairs = np.array(points, float).reshape(-1, 2)
        if not np.isfinite(pairs).all():
            raise ValueError(f"a shape of {label!r} has a coordinate that is not a number")
        return cls(label, *pairs.min(0).tolist(), *pairs.max(0).tolist())


@dataclass
class Labelled:
    """No boxes means no animals."""

    image: str
    """The picture's path as the label file has it: usually from that file's folder."""
    size: tuple[int, int] | None
    """Width and height of what the boxes were drawn on, if the format says."""
    boxes: list[Box]
    model: str | None = None
    """The model that drew the boxes, until a person has checked them."""
    others: list[str] = field(default_factory=list)
    """The kind of each shape that gives no box, such as a point."""
    embedded: bool = False
    """Whether the label file holds the picture too."""
    relative: bool = False
    """Whether the boxes are still in shares of the width and height, as YOLO has them."""
    video: str | None = None
    split: str | None = None

    @property
    def edges(self) -> np.ndarray:
        return np.array([box[1:] for box in self.boxes], float).reshape(-1, 4)


def split_named(names: Iterable[str]) -> str | None:
    """Which of the `SPLITS` the last such name means, as `valid` and `instances_val2017` do."""
    matches = [match for name in names if (match := _SPLIT.fullmatch(name))]
    return SPLITS[(matches[-1].lastindex or 1) - 1] if matches else None
