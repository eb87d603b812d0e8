"""Runs a detector in OpenVINO. Once it is compiled and cached, neither torch nor Ultralytics is imported."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from lb_plugins.boxes import Detections, one_per_animal
from lb_plugins.detection.detector import LEAST_SCORE, MOST_BOXES, Detector, classes_in_use
from lb_plugins.offline import import_openvino

GRAPH, SCANS, FACTS = "graph.xml", "scans.npz", "facts.json"
MOST_CANDIDATES = 4000
_OPTIONS = {
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    "INFERENCE_PRECISION_HINT": "f32",
}


class CompiledDetector:
    """As `Detector`, for frames of one size that come scaled to `takes`. `workers` threads may call it."""

    device, runtime = "cpu", "openvino"

    def __init__(
        self, folder: Path, facts: dict[str, Any], frame_size: tuple[int, int], workers: int
    ) -> None:
        self.names = {int(number): name for number, name in facts["names"].items()}
        self.image_size, self.workers = facts["image_size"], workers
        self.takes: tuple[int, int] = tuple(facts["size"])
        self._graph, self._limits = Graph(folder, facts["scans"]), np.tile(frame_size, 2)

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        found = []
        for rows in map(self._graph, images):
            rows = rows[rows[:, 4] > LEAST_SCORE]
            rows = rows[np.isin(rows[:, 5], list(self.names))]
            candidates = Detections.from_rows(rows[np.argsort(-rows[:, 4], kind="stable")[:MOST_CANDIDATES]])
            best = candidates[one_per_animal(candidates)[:MOST_BOXES]]
            boxes = (best.boxes * self._limits / np.tile(self.takes, 2)).clip(0, self._limits)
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
    recipe = [image_size, frame_size, *map(version, ("lb-plugins", "ultralytics", "openvino"))]
    key = hashlib.sha256(weights.read_bytes() + json.dumps(recipe).encode()).hexdigest()[:32]
    folder = Path(os.environ.get("LB_PLUGINS_CACHE") or user_cache_path("lb-plugins", appauthor=False), key)
    with ExitStack() as stack:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(stack.enter_context(TemporaryDirectory(dir=folder.parent)), "draft")
        except OSError:  # With no cache to write to, every run compiles.
            draft = Path(stack.enter_context(TemporaryDirectory()), "draft")
        if not (folder / FACTS).exists():
            from lb_plugins.detection.compiling import compile_detector

            draft.mkdir()
            compile_detector(Detector(weights, None, "cpu", image_size), frame_size, draft)
            with suppress(OSError):  # Another process may have been quicker.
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


class Graph:
    """In float32, on one thread per picture, so that results do not depend on the number of cores."""

    def __init__(self, folder: Path, scans: int) -> None:
        openvino = import_openvino()
        core = openvino.Core()
        core.set_property({"ENABLE_MMAP": False})
        cut = core.read_model(folder / GRAPH)
        (picture, *scanned), (rows, *sequences) = cut.get_parameters(), cut.get_results()
        with np.load(folder / SCANS) as arrays:
            for n in range(scans):
                constants = (
                    *(arrays[f"{n}_{name}"] for name in ("x_weight", "weights", "order")),
                    int(arrays[f"{n}_states"]),
                )
                scanned[n].output(0).replace(
                    _scan_class()([sequences[n].input_value(0)], constants).output(0)
                )
        self._compile = partial(
            core.compile_model, openvino.Model([rows.input_value(0)], [picture]), "CPU", _OPTIONS
        )
        self._idle, self._compiling = SimpleQueue[Any](), Lock()

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """Each caller gets a copy to itself: with several streams, OpenVINO at times gets a graph wrong."""
        try:
            request = self._idle.get_nowait()
        except Empty:
            with self._compiling:
                request = self._compile().create_infer_request()
        rows = request.infer([picture[None]])[0][0]
        self._idle.put(request)
        return rows


@cache
def _scan_class() -> Any:
    from lb_plugins.ops.selective_scan import kernels

    class Scan(import_openvino().Op):  # type: ignore[misc]
        """Our Numba kernel as a node of the graph."""

        def __init__(self, inputs: list[Any], constants: tuple[Any, ...]) -> None:
            super().__init__(self, inputs)
            self.constants = constants
            self.constructor_validate_and_infer_types()

        def validate_and_infer_types(self) -> None:
            self.set_output_type(0, self.get_input_element_type(0), self.get_input_partial_shape(0))

        def clone_with_new_inputs(self, inputs: list[Any]) -> "Scan":
            return Scan(inputs, self.constants)

        def visit_attributes(self, visitor: Any) -> bool:
            return True

        def has_evaluate(self) -> bool:
            return True

        def evaluate(self, outputs: Any, inputs: Any) -> bool:
            outputs[0].shape = inputs[0].shape
            outputs[0].data[:] = 0
            kernels.forward(0, 1, inputs[0].data, *self.constants, outputs[0].data[None])
            return True

    return Scan
