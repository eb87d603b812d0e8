"""The options of an analysis, checked once."""

from dataclasses import dataclass
from numbers import Integral, Real

from lb_plugins.errors import InputError

MOST_ANIMALS = 500


@dataclass(frozen=True)
class Settings:
    """What `run.json` records under `settings`; `analyze` documents each."""

    animals: int | None
    fps: float
    tracker: str
    classes: list[str] | None
    smooth_s: float
    device: str | None
    image_size: int | None

    def __post_init__(self) -> None:
        require_number("animals", self.animals, 1, MOST_ANIMALS, whole=True)
        require_number("fps", self.fps, 0.01, 240)
        require_number("smooth", self.smooth_s, 0, 60)
        require_number("imgsz", self.image_size, 32, 4096, whole=True)


def require_number(name: str, value: float | None, least: float, most: float, whole: bool = False) -> None:
    """Refuse a value that is given and out of range."""
    if value is not None and not (isinstance(value, Integral if whole else Real) and least <= value <= most):
        kind = "whole number" if whole else "number"
        raise InputError(f"{name} must be a {kind} from {least} to {most}, not {value!r}.")
