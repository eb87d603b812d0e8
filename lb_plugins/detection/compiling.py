"""Turns an Ultralytics detector into an OpenVINO graph for one size of picture."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.detection.compiled import FACTS
from lb_plugins.detection.decoding import all_rows, confident_rows
from lb_plugins.detection.detector import Detector
from lb_plugins.detection.graph import GRAPH, SCAN_CONSTANTS, SCANS, Graph
from lb_plugins.errors import describe
from lb_plugins.offline import import_openvino
from lb_plugins.ops.selective_scan.cpu import kernel_arguments
from lb_plugins.ops.simd import LANES
from lb_plugins.ops.tracing import SCAN_STAND_IN


def compile_detector(detector: Detector, frame_size: tuple[int, int], folder: Path) -> None:
    """Write what `CompiledDetector` loads. If the model cannot be converted, or then differs, write why."""
    facts: dict[str, Any] = {"names": detector.names, "image_size": detector.image_size}
    try:
        if detector.task == "obb" or not hasattr(detector.network.model[-1], "end2end"):
            raise NotImplementedError("only YOLO's upright boxes are decoded")
        if detector.network.yaml.get("channels", 3) != 3:
            raise NotImplementedError("only models of color pictures are compiled")
        scale = min(np.divide(detector.input_size, frame_size))
        size = [max(1, round(side * scale)) for side in frame_size]
        spare = np.subtract(detector.input_size, size) % max(32, int(detector.network.stride.max()))
        with warnings.catch_warnings(action="ignore"), torch.inference_mode():
            _convert(detector.network, (size + spare).tolist(), folder)
        facts |= {"size": size, "spare": spare.tolist()}
    except (MemoryError, OSError):  # Not the model's fault, so not to be remembered.
        raise
    except Exception as error:  # Anyone's layers may be in the model.
        facts["refusal"] = describe(error)
    (folder / FACTS).write_text(json.dumps(facts))


def _convert(network: Any, size: list[int], folder: Path) -> None:
    coarse = torch.rand(2, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    example, other = F.interpolate(coarse, size[::-1], mode="bilinear").split(1)
    picture, every_cell = example.permute(0, 2, 3, 1).contiguous(), torch.tensor(-1.0)
    cut, head, scans = _Cut(network), network.model[-1], list[tuple[Any, ...]]()

    def note(u: Tensor, *rest: Tensor) -> Tensor:
        scans.append(kernel_arguments(u, *rest))
        return u

    token = SCAN_STAND_IN.set(note)
    try:
        network(example)
        SCAN_STAND_IN.set(cut.stand_in)
        inputs = picture, every_cell, *(torch.zeros(u.shape) for u, *_ in scans)
        traced = torch.jit.trace(cut, inputs, check_trace=False)
    finally:
        SCAN_STAND_IN.reset(token)
    openvino = import_openvino()
    graph = openvino.convert_model(traced, example_input=inputs, input=[list(x.shape) for x in inputs])
    openvino.save_model(graph, folder / GRAPH, compress_to_fp16=False)
    constants = {
        f"{n}_{name}": x
        for n, scan in enumerate(scans)
        for name, x in zip(SCAN_CONSTANTS, scan[1:], strict=True)
    }
    np.savez(folder / SCANS, **constants)
    other = other / 2  # Unlike the example, since tracing freezes what a layer works out in plain Python.
    rows = Graph(folder)(other[0].permute(1, 2, 0).contiguous().numpy(), -1)
    differences = np.abs(rows - all_rows(head, network(other)).numpy())
    # An end-to-end head's rows are the best few, and among equal scores any.
    if not (differences[:, 4].max() < 1e-3 and (head.end2end or differences[:, :4].max() < 1)):
        raise ValueError("OpenVINO's results differ from PyTorch's")


class _Cut(nn.Module):
    """What `Graph` runs, with each scan cut out: its result is a further input, its sequence an output."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor, least: Tensor, *scanned: Tensor) -> tuple[Tensor, ...]:
        self.scanned, self.sequences = scanned, list[Tensor]()
        outputs = self.network(picture.permute(0, 3, 1, 2))
        return confident_rows(self.network.model[-1], outputs, least), *self.sequences

    def stand_in(self, u: Tensor, *rest: Tensor) -> Tensor:
        channels = int(u.shape[2])
        self.sequences.append(F.pad(u, (0, -channels % LANES)))
        return self.scanned[len(self.sequences) - 1][..., :channels]
