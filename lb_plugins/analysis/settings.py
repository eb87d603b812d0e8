"""The options of an analysis, checked once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from lb_plugins.errors import InputError, require_number
from lb_plugins.times import Clock, elapsed
from lb_plugins.tracking.factory import require_animals

When = float | str | datetime | timedelta
Value = TypeVar("Value")


@dataclass
class Settings:
    """What `run.json` records under `settings`; `analyze` documents each."""

    animals: int | None
    fps: float
    tracker: str
    classes: list[str] | None
    smooth_s: float
    device: str | None
    image_size: int | None
    recognize: str | None
    plain: bool

    def __post_init__(self) -> None:
        self.animals = require_animals(self.animals)
        self.fps = require_number("fps", self.fps, 0.01, 240)
        self.smooth_s = require_number("smooth", self.smooth_s, 0, 60)
        self.device = None if self.device is None else str(self.device)
        if self.image_size is not None:
            self.image_size = require_number("imgsz", self.image_size, 32, 4096, whole=True)
        if self.recognize not in (None, "animals", "view"):
            raise InputError(f"recognize must be animals or view, not {self.recognize!r}.")


def parsed(option: str, parse: Callable[..., Value], *arguments: Any) -> Value:
    try:
        return parse(*arguments)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from error


def part_of(clock: Clock, length_s: float, begin: When | None, end: When | None) -> tuple[float, float]:
    """The seconds between which to analyze."""

    def seconds(option: str, moment: When, from_s: float) -> float:
        text = str(moment.total_seconds() if isinstance(moment, timedelta) else moment)
        return round(parsed(option, clock.resolve, text, from_s, length_s), 6)

    from_s = 0.0 if begin is None else seconds("--from", begin, 0)
    if not 0 <= from_s < length_s:
        span = f"{clock.label(0)} to {clock.label(length_s)}" + f" ({elapsed(length_s)} long)" * bool(
            clock.start
        )
        raise InputError(f"--from {begin} is not in the recording, which runs from {span}.")
    to_s = math.inf if end is None else seconds("--to", end, from_s)
    if to_s <= from_s:
        raise InputError(f"--to {end} must be later than {clock.label(from_s)}.")
    return from_s, to_s
