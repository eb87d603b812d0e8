"""Runs a stored OpenVINO graph, with our scan kernel spliced in where the scans were cut out."""

from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

import numpy as np

from lb_plugins.offline import import_openvino

GRAPH, SCANS = "graph.xml", "scans.npz"
SCAN_CONSTANTS = "x_weight", "weights", "order", "states"
_OPTIONS = {
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    "INFERENCE_PRECISION_HINT": "f32",
}


class Graph:
    """In float32, on one thread per picture, so that results do not depend on the number of cores."""

    def __init__(self, folder: Path) -> None:
        openvino = import_openvino()
        core = openvino.Core()
        core.set_property({"ENABLE_MMAP": False})
        cut = core.read_model(folder / GRAPH)
        (picture, least, *scanned), (rows, *sequences) = cut.get_parameters(), cut.get_results()
        with np.load(folder / SCANS) as arrays:
            for n, (sequence, result) in enumerate(zip(sequences, scanned, strict=True)):
                constants = [arrays[f"{n}_{name}"][()] for name in SCAN_CONSTANTS]
                result.output(0).replace(_scan_class()([sequence.input_value(0)], constants).output(0))
        self._compile = partial(
            core.compile_model, openvino.Model([rows.input_value(0)], [picture, least]), "CPU", _OPTIONS
        )
        self._idle, self._compiling = SimpleQueue[Any](), Lock()

    def __call__(self, picture: np.ndarray, least: float) -> np.ndarray:
        """From RGB in 0 to 1 to the rows of box, score and class that score over `least`.

        Each caller gets a copy to itself: with several streams, OpenVINO at times gets a graph wrong.
        """
        try:
            request = self._idle.get_nowait()
        except Empty:
            with self._compiling:
                request = self._compile().create_infer_request()
        rows = request.infer([picture[None], np.float32(least)], share_inputs=True)[0]
        self._idle.put(request)
        return rows


@cache
def _scan_class() -> Any:
    from lb_plugins.ops.selective_scan import kernels

    class Scan(import_openvino().Op):  # type: ignore[misc]
        """Our Numba kernel as a node of the graph."""

        def __init__(self, inputs: list[Any], constants: list[Any]) -> None:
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
