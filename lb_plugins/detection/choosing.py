"""Tells what `--model` names, and loads the detector for it."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lb_plugins.cores import usable_cores
from lb_plugins.detection import hub
from lb_plugins.detection.compiled import CompiledDetector, load_compiled
from lb_plugins.detection.detector import Detector, find_device
from lb_plugins.errors import InputError
from lb_plugins.formats.hub_names import is_hub_name

AnyDetector = Detector | CompiledDetector | hub.HubDetector
MOST_WORKERS = 8  # One decoder feeds no more.
MOST_BEHAVIORS = 40  # A model with more classes knows things at large.


class Weights(NamedTuple):
    """A detector's file or folder on this machine, and its name on the hub if it came from there."""

    path: Path
    hub_name: str | None = None

    def __str__(self) -> str:
        return self.hub_name or str(self.path)

    @property
    def needs_transformers(self) -> bool:
        return (self.path / hub.CONFIG).is_file()

    def origin(self) -> dict[str, str]:
        """What a run records of it."""
        if self.hub_name:
            return {"path": self.hub_name, "revision": self.path.name}
        return {"path": str(self.path.absolute())}


def find_weights(model: str | os.PathLike[str]) -> Weights:
    """OWNER/NAME is fetched from the hub, unless anything about it suggests a path."""
    name, path = model if isinstance(model, str) else Path(model).as_posix(), Path(model).expanduser()
    if is_hub_name(name, path):
        return Weights(hub.fetch(name), name)
    return Weights(path)


def _is_cpu(device: str | None) -> bool:
    """Asking torch takes seconds, so it is asked only where a GPU's driver has left its tool."""
    if device:
        return device.strip().lower() == "cpu"
    return (
        not any(map(shutil.which, ("nvidia-smi", "rocm-smi", "tegrastats")))
        or find_device(None).type == "cpu"
    )


def load_detector(
    weights: Weights,
    classes: Sequence[str] | None,
    device: str | None,
    image_size: int | None,
    frame_size: tuple[int, int] | None = None,
) -> AnyDetector:
    """A model that finds more than animals needs `classes`. With a `frame_size`, it is compiled for a CPU."""
    compiled = None
    if frame_size and weights.path.suffix.lower() == ".pt" and weights.path.is_file() and _is_cpu(device):
        compiled = load_compiled(
            weights.path, classes, image_size, frame_size, min(usable_cores(), MOST_WORKERS)
        )
    detector: AnyDetector = compiled or (
        hub.HubDetector(weights.path, str(weights), classes, device, image_size)
        if weights.needs_transformers
        else Detector(weights.path, classes, device, image_size)
    )
    names = list(detector.names.values())
    if not classes and (len(names) > MOST_BEHAVIORS or "person" in map(str.casefold, names)):
        animals = [name for name in names if name.casefold() in ("cow", "sheep", "horse", "pig", "goat")]
        example = animals or [name for name in names if name.casefold() != "person"] or names
        raise InputError(
            f"{weights} finds {len(names)} kinds of thing, and all would be taken for your animals. "
            f"Say which are, as in --classes {min(example)}."
        )
    return detector
