"""`pen.yaml`: what the user knows about the pen."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
from matplotlib.path import Path as Polygon
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from lb_plugins.errors import InputError
from lb_plugins.formats.labelme import AREAS, corners, read_labelme
from lb_plugins.formats.settings_file import Name, Number, Section, read_settings, validated
from lb_plugins.times import duration_s

OUTLINE_LABELS = ("outline", "pen")
MOST_ZONES = 50
SPEED_UNITS = ("m/s", "cm/s", "px/s", "lengths/s")


def _area(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    ring = corners(np.array(points)) if len(points) == 2 else np.array(points)
    ring = ring[(ring != np.roll(ring, 1, 0)).any(1)]
    side = np.roll(ring, -1, 0) - ring
    offset = ring[None] - ring[:, None]
    across = side[:, None, 0] * offset[..., 1] - side[:, None, 1] * offset[..., 0]
    straddles = across * np.roll(across, -1, 1) < -1e-6
    if (straddles & straddles.T).any():
        raise ValueError("its sides cross. List the corners in order around it")
    if len(ring) < 3 or cv2.contourArea(ring.astype(np.float32)) < 4:
        raise ValueError("it encloses no area. Give its corners in pixels")
    return [(x, y) for x, y in ring.tolist()]


def _speed(text: str) -> tuple[float, str]:
    match = re.fullmatch(r"(\d*[.,]?\d+) *(\S+)", text.strip().lower())
    if not match or match[2] not in SPEED_UNITS:
        raise ValueError(f"give a number and one of {', '.join(SPEED_UNITS)}, as in 0.2 m/s, not {text!r}")
    number = float(match[1].replace(",", "."))
    return (number / 100, "m/s") if match[2] == "cm/s" else (number, match[2])


def _distinct(names: dict[int, str]) -> dict[int, str]:
    plain = [name.casefold() for name in names.values()]
    for name in names.values():
        if plain.count(name.casefold()) > 1:
            raise ValueError(f"two animals are named {name!r}")
    return names


def _typed(convert: Any) -> BeforeValidator:
    """What `run.json` holds has been converted already."""
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


Points = Annotated[list[tuple[Number, Number]], Field(min_length=2, max_length=1000)]
Area = Annotated[Points, AfterValidator(_area)]
Seconds = Annotated[float, _typed(duration_s), Field(ge=0, le=86400)]
SecondsByName = Annotated[dict[Name, Seconds], _typed(lambda text: {"all": text})]
Speed = Annotated[tuple[float, Literal["m/s", "px/s", "lengths/s"]], _typed(_speed)]
Names = Annotated[
    dict[PositiveInt, Name],
    BeforeValidator(lambda names: dict(enumerate(names, 1)) if isinstance(names, list) else names),
    AfterValidator(_distinct),
]


class Floor(Section):
    """The same points in the picture and on the floor: two for a scale, four or more for perspective."""

    pixels: Points
    meters: Points

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.pixels) != len(self.meters) or len(self.pixels) == 3:
            raise ValueError("give the same 2 points, or 4 or more, as pixels and as meters")
        matrix = self.matrix()
        if matrix is None or not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3:
            raise ValueError("its points coincide, or three of them are on one line")
        depths = np.c_[self.pixels, np.ones(len(self.pixels))] @ matrix[2]
        meters = np.array(self.meters)
        misfit = np.abs(self.to_meters(np.array(self.pixels)) - meters).max() / np.ptp(meters, axis=0).max()
        if depths.min() * depths.max() <= 0 or (len(meters) > 2 and misfit > 0.1):
            raise ValueError("pixels and meters do not fit together. List the points in the same order")
        return self

    def matrix(self) -> np.ndarray:
        pixels, meters = np.array(self.pixels), np.array(self.meters)
        if len(pixels) > 2:
            return cv2.findHomography(pixels, meters)[0]
        apart_m, apart_px = (np.hypot(*(points[1] - points[0])) for points in (meters, pixels))
        return np.diag([apart_m, apart_m, apart_px])

    def to_meters(self, points: np.ndarray) -> np.ndarray:
        return cv2.perspectiveTransform(points[None].astype(float), self.matrix())[0]


class BoutRules(Section):
    """By behavior or zone, or for "all"."""

    join_s: SecondsByName = Field(default={})
    shortest_s: SecondsByName = Field(default={})


class Rule(Section):
    """Holds where all of its conditions do."""

    behavior: Name
    zone: Name | None = None
    detected_as: Name | None = None
    faster_than: Speed | None = None
    slower_than: Speed | None = None


class Pen(Section):
    """The manual's page on the pen file has each key."""

    outline: Area | None = None
    zones: dict[Name, Area] = Field(default={}, max_length=MOST_ZONES)
    drawing: str | None = None
    position: Annotated[Literal["center", "bottom"], _typed(str.lower)] = "center"
    floor: Floor | None = None
    names: Names = Field(default={})
    bouts: BoutRules = BoutRules()
    rules: list[Rule] = Field(default=[], max_length=100)

    def positions(self, boxes: np.ndarray) -> np.ndarray:
        """Where each box's animal is. The bottom is a little inside the box, which the frame may have cut."""
        down = 0.5 if self.position == "center" else 0.98
        return boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * (0.5, down)

    def holds(self, boxes: np.ndarray) -> np.ndarray:
        return inside(self.outline, self.positions(boxes)) if self.outline else np.ones(len(boxes), bool)

    def require_names(
        self, where: str, behaviors: Mapping[str, Collection[str]], animals: int | None
    ) -> None:
        """Refuse what names a zone, a behavior of these channels or an animal that is not there."""

        def require(key: str, name: str | None, known: Collection[str]) -> None:
            if name is not None and name not in known:
                raise InputError(
                    f"{where}: {key}: there is no {name!r}. There are: {', '.join(known) or 'none'}."
                )

        if "detector" not in behaviors and (self.outline or self.zones or self.rules):
            raise InputError(f"{where}: an outline, zones and rules need a detector. Analyze with --model.")
        for number, rule in enumerate(self.rules, 1):
            require(f"rules.{number}.zone", rule.zone, self.zones)
            require(f"rules.{number}.detected_as", rule.detected_as, behaviors["detector"])
            if rule.behavior == "unobserved":
                raise InputError(f"{where}: rules.{number}.behavior: 'unobserved' is reserved.")
            if not self.floor and any(
                speed and speed[1] == "m/s" for speed in (rule.faster_than, rule.slower_than)
            ):
                raise InputError(
                    f"{where}: rules.{number}: a speed in meters needs `floor`. Or give lengths/s."
                )
        known = [name for names in behaviors.values() for name in names]
        known += [*self.zones, *(rule.behavior for rule in self.rules), *["other"] * bool(self.rules), "all"]
        for key, seconds in self.bouts:
            for name in seconds:
                require(f"bouts.{key}", name, list(dict.fromkeys(known)))
        if animals and (beyond := [number for number in self.names if number > animals]):
            raise InputError(f"{where}: names.{beyond[0]}: the animals are numbered 1 to {animals}.")


def inside(area: list[tuple[float, float]], points: np.ndarray) -> np.ndarray:
    return Polygon(area).contains_points(points)


def read_pen(path: Path, size: tuple[int, int]) -> Pen:
    """For a video of that width and height. A Labelme file alone will do for an outline and zones."""
    pen = Pen(drawing=path.name) if path.suffix.lower() == ".json" else read_settings(path, Pen)
    if pen.drawing:
        pen = _with_drawing(pen, path.parent / pen.drawing.replace("\\", "/"), size)
    areas = {"outline": pen.outline} | {f"zones.{name}": area for name, area in pen.zones.items()}
    for key, points in (areas | {"floor.pixels": pen.floor and pen.floor.pixels}).items():
        if points and (
            (np.abs(np.divide(points, size) - 0.5) > 0.75).any() or (np.min(points, 0) >= size).any()
        ):
            raise InputError(
                f"{path}: {key}: it lies outside the picture, which is {size[0]}×{size[1]} pixels."
            )
    return pen


def _with_drawing(pen: Pen, path: Path, size: tuple[int, int]) -> Pen:
    drawing, content = read_labelme(path), pen.model_dump(exclude={"drawing"})
    scale = np.divide(size, np.maximum(drawing.size, 1))
    if abs(scale[0] / scale[1] - 1) > 0.02:
        raise InputError(
            f"{path} was drawn on {drawing.size[0]}×{drawing.size[1]} pixels, but the video has "
            f"{size[0]}×{size[1]}. Draw on a whole frame, such as a run's frame.jpg."
        )
    for label, kind, points in drawing.shapes:
        holder, key = (content, "outline") if label.lower() in OUTLINE_LABELS else (content["zones"], label)
        if kind not in AREAS:
            raise InputError(f"{path}: {label} is a {kind}. Draw it as a polygon, a rectangle or a circle.")
        if holder.get(key):
            raise InputError(f"{path}: {label} is drawn or typed twice. Give each shape a name of its own.")
        holder[key] = (points * scale).tolist()
    return validated(Pen, content, str(path))
