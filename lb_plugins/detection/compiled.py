"""Runs a detector in OpenVINO. Once it is compiled and cached, neither torch nor Ultralytics is imported."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import entry_points, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from platformdirs import user_cache_path

from lb_plugins.boxes import SAME_ANIMAL_IOU, Detections, one_per_animal
from lb_plugins.detection.detector import LEAST_SCORE, MOST_BOXES, Detector, classes_in_use
from lb_plugins.detection.graph import Graph
from lb_plugins.formats.files import sha256

FACTS, CHECKSUM = "facts.json", ".sha256"
LAYOUT = 2  # Of what is cached.
PADDING = 114, 114, 114  # As `predict` pads.


class CompiledDetector:
    """As `Detector`, for frames of one size that come scaled to `takes`. `workers` threads may call it."""

    runtime = "openvino"

    def __init__(
        self, folder: Path, facts: dict[str, Any], frame_size: tuple[int, int], workers: int
    ) -> None:
        self.names = {int(number): name for number, name in facts["names"].items()}
        self.image_size, self.workers = facts["image_size"], workers
        self.takes: tuple[int, int] = tuple(facts["size"])
        self._graph, self._limits = Graph(folder), np.tile(frame_size, 2)
        (left, top), (wider, higher) = np.floor_divide(facts["spare"], 2), facts["spare"]
        self._corner, self._borders = (left, top) * 2, (top, higher - top, left, wider - left)

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        found = []
        for image in images:
            padded = cv2.copyMakeBorder(image, *self._borders, cv2.BORDER_CONSTANT, value=PADDING)
            rows = self._graph(cv2.cvtColor(padded, cv2.COLOR_BGR2RGB) / np.float32(255), LEAST_SCORE)
            rows = rows[np.isin(rows[:, 5], list(self.names))]
            kept = cv2.dnn.NMSBoxes(
                np.c_[rows[:, :2], rows[:, 2:4] - rows[:, :2]], rows[:, 4], 0, SAME_ANIMAL_IOU
            )
            best = Detections.from_rows(rows[list(kept[:MOST_BOXES])])
            boxes = ((best.boxes - self._corner) * self._limits / np.tile(self.takes, 2)).clip(
                0, self._limits
            )
            detections = Detections.from_rows(np.c_[boxes, best.scores, best.classes])
            found.append(detections[one_per_animal(detections)])
        return found


def load_compiled(
    weights: Path,
    classes: Sequence[str] | None,
    image_size: int | None,
    frame_size: tuple[int, int],
    workers: int,
) -> CompiledDetector | None:
    """None for a model that OpenVINO cannot run as PyTorch does."""
    plugins = sorted(
        {(own.dist.name, own.dist.version) for own in entry_points(group="lb_plugins") if own.dist}
    )
    recipe = [LAYOUT, image_size, frame_size, plugins, version("ultralytics"), version("openvino")]
    key = hashlib.sha256(json.dumps([sha256(weights), *recipe]).encode()).hexdigest()[:32]
    folder = Path(os.environ.get("LB_PLUGINS_CACHE") or user_cache_path("lb-plugins", appauthor=False), key)
    with ExitStack() as stack:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(stack.enter_context(TemporaryDirectory(dir=folder.parent)), "draft")
        except OSError:  # With no cache to write to, every run compiles.
            draft = Path(stack.enter_context(TemporaryDirectory()), "draft")
        if (damaged := folder.exists() and not _is_intact(folder)) or not folder.exists():
            from lb_plugins.detection.compiling import compile_detector

            draft.mkdir()
            compile_detector(Detector(weights, None, "cpu", image_size), frame_size, draft)
            (draft / CHECKSUM).write_text(sha256(draft))
            with suppress(OSError):  # Another process may have been quicker.
                if damaged and not _is_intact(folder):
                    shutil.rmtree(folder)
                draft.rename(folder)
        folder = draft if draft.exists() else folder
        facts = json.loads((folder / FACTS).read_bytes())
        if "refusal" in facts:
            logging.getLogger("lb_plugins").warning(
                f"{weights} runs in PyTorch, more slowly ({facts['refusal']})."
            )
            return None
        detector = CompiledDetector(folder, facts, frame_size, workers)
    detector.names = classes_in_use(str(weights), detector.names, classes)
    return detector


def _is_intact(folder: Path) -> bool:
    """A graph that a power cut has damaged may still run, and find nothing."""
    try:
        return (folder / CHECKSUM).read_bytes() == sha256(folder).encode()
    except OSError:
        return False
