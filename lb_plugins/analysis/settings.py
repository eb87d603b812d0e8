"""The options of an analysis, checked once."""

from dataclasses import dataclass

from lb_plugins.errors import require_number
from lb_plugins.tracking.factory import require_animals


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

    def __post_init__(self) -> None:
        self.animals = require_animals(self.animals)
        self.fps = require_number("fps", self.fps, 0.01, 240)
        self.smooth_s = require_number("smooth", self.smooth_s, 0, 60)
        self.device = None if self.device is None else str(self.device)
        if self.image_size is not None:
            self.image_size = require_number("imgsz", self.image_size, 32, 4096, whole=True)
