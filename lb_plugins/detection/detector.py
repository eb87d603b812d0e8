"""Runs any Ultralytics detector on frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lb_plugins.boxes import SAME_ANIMAL_IOU, Detections, one_per_animal
from lb_plugins.cores import usable_cores
from lb_plugins.errors import InputError, describe
from lb_plugins.offline import go_offline, paths_as_given, quiet

LEAST_SCORE = 0.1  # The tracker weighs weak boxes itself.
MOST_BOXES = 1000
TASKS = ("detect", "segment", "pose", "obb")


def find_device(name: str | None) -> Any:
    """The torch device, named as Ultralytics has it; by default a GPU if there is one."""
    go_offline()
    from ultralytics.utils import torch_utils

    # Each choice of a device sets torch's threads to this, which counts all the machine's cores.
    torch_utils.NUM_THREADS = min(torch_utils.NUM_THREADS, usable_cores())
    try:
        with quiet("ultralytics"):
            return torch_utils.select_device(name or "", verbose=False)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"The device {name!r} is not available. Leave it out, or give cpu.") from error


def classes_in_use(model: str, names: dict[int, str], classes: Sequence[str] | None) -> dict[int, str]:
    """Those of a model's classes that were asked for; by default all."""
    if unknown := [name for name in classes or () if name not in names.values()]:
        known = ", ".join(dict.fromkeys(names.values()))
        raise InputError(f"{model} has no class {unknown[0]!r}. Its classes are: {known}.")
    return {number: name for number, name in names.items() if not classes or name in classes}


class Detector:
    """Gives one box per animal, with its likeliest class. `names` holds the classes in use, by number."""

    workers, takes = 1, None  # One thread calls it, with whole frames.

    def __init__(
        self, weights: Path, classes: Sequence[str] | None, device: str | None, image_size: int | None
    ) -> None:
        if weights.suffix.lower() in (".yaml", ".yml"):
            raise InputError(f"{weights} describes an untrained model. Train it, then give its best.pt.")
        if not weights.exists():
            raise InputError(f"{weights} does not exist. Give trained weights, such as best.pt.")
        self.device = find_device(device)
        from ultralytics import YOLO

        self._options: dict[str, Any] = {
            "conf": LEAST_SCORE, "iou": SAME_ANIMAL_IOU, "agnostic_nms": True, "max_det": MOST_BOXES,
            "device": device, "verbose": False, "save": False,
        }  # fmt: skip
        if image_size:
            self._options["imgsz"] = image_size
        try:
            with quiet("ultralytics"), paths_as_given():
                self._model = YOLO(weights.absolute())
                if self._model.task in TASKS:
                    self._set_up()
        except Exception as error:
            raise InputError(
                f"{weights} is not a model that Ultralytics can run: {describe(error)}"
            ) from error
        if self._model.task not in TASKS:
            raise InputError(
                f"{weights} is a {self._model.task} model, which gives no boxes. Give a detector."
            )
        self.task, self.input_size = self._model.task, tuple(self._model.predictor.imgsz[::-1])
        self.image_size = max(self.input_size)
        self.runtime = "pytorch" if weights.suffix.lower() == ".pt" else "exported"
        self.names = classes_in_use(str(weights), dict(self._model.predictor.model.names), classes)
        if classes:
            self._options["classes"] = list(self.names)

    def _set_up(self) -> None:
        """The host would run an export with dynamic shapes at 640, whatever size it was exported for."""
        blank = np.zeros((32, 32, 3), np.uint8)
        self._model.predict(blank, **self._options)
        exported_size = getattr(self._model.predictor.model, "imgsz", None)
        if exported_size and "imgsz" not in self._options:
            self._options["imgsz"] = exported_size
            self._model.predict(blank, **self._options)

    @property
    def network(self) -> Any:
        """The PyTorch module, fused and set up as `predict` runs it."""
        return self._model.predictor.model.model

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        """Detect in BGR pictures."""
        found = []
        for result in self._model.predict(images, **self._options):
            boxes = (result.boxes if result.obb is None else result.obb).cpu().numpy()
            detections = Detections.from_rows(np.c_[boxes.xyxy, boxes.conf, boxes.cls])
            found.append(detections[one_per_animal(detections)])
        return found
