"""Turns an Ultralytics detector into an OpenVINO graph for one size of picture."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.detection.compiled import FACTS, GRAPH, SCANS, Graph
from lb_plugins.detection.detector import Detector
from lb_plugins.errors import describe
from lb_plugins.offline import import_openvino
from lb_plugins.ops.simd import LANES
from lb_plugins.ops.tracing import SCAN_STAND_IN


def compile_detector(detector: Detector, frame_size: tuple[int, int], folder: Path) -> None:
    """Write what `Graph` loads. If the model cannot be converted, or then gives other results, write why."""
    facts: dict[str, Any] = {"names": detector.names, "image_size": detector.image_size}
    try:
        with warnings.catch_warnings(action="ignore"), torch.inference_mode():
            _convert(detector, frame_size, folder, facts)
    except Exception as error:  # Anyone's layers may be in the model.
        facts["refusal"] = describe(error)
    (folder / FACTS).write_text(json.dumps(facts))


def _convert(detector: Detector, frame_size: tuple[int, int], folder: Path, facts: dict[str, Any]) -> None:
    from lb_plugins.ops.selective_scan.cpu import kernel_arguments

    openvino, network = import_openvino(), detector.network
    if detector.task == "obb" or not hasattr(network.model[-1], "end2end"):
        raise NotImplementedError("only YOLO's upright boxes are decoded")
    scale = min(np.divide(detector.input_size, frame_size))
    size = [max(1, round(side * scale)) for side in frame_size]
    whole, picture = _Whole(network, size, detector.input_size), _example(size)
    expected, scans = whole(picture)[0][0].numpy(), list[dict[str, Any]]()

    def note(u: Tensor, *rest: Tensor) -> Tensor:
        scans.append(
            dict(
                zip(("u", "x_weight", "weights", "order", "states"), kernel_arguments(u, *rest), strict=True)
            )
        )
        return u

    token = SCAN_STAND_IN.set(note)
    try:
        whole(picture)
        SCAN_STAND_IN.set(whole.stand_in)
        inputs = picture, *(torch.zeros(scan.pop("u").shape) for scan in scans)
        traced = torch.jit.trace(whole, inputs, check_trace=False)
    finally:
        SCAN_STAND_IN.reset(token)
    graph = openvino.convert_model(traced, example_input=inputs, input=[list(x.shape) for x in inputs])
    openvino.save_model(graph, folder / GRAPH, compress_to_fp16=False)
    np.savez(folder / SCANS, **{f"{n}_{name}": x for n, scan in enumerate(scans) for name, x in scan.items()})
    facts |= {"size": size, "scans": len(scans)}
    got = Graph(folder, len(scans))(picture[0].numpy())
    if network.model[-1].end2end:  # Its rows are the best few, and among equal scores any.
        got, expected = got[:, 4], expected[:, 4]
    else:
        got, expected = (rows[:, :5] / [1000, 1000, 1000, 1000, 1] for rows in (got, expected))
    if not np.allclose(got, expected, rtol=0, atol=1e-3):
        raise ValueError("OpenVINO's results differ from PyTorch's")


def _example(size: list[int]) -> Tensor:
    coarse = torch.rand(1, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    return (255 * F.interpolate(coarse, size[::-1], mode="bilinear")).byte().permute(0, 2, 3, 1).contiguous()


class _Whole(nn.Module):
    """From a scaled BGR picture to rows of box, score and class, with the padding that `predict` gives it.

    When traced, each scan is cut out: its result is a further input, and its sequence a further output.
    """

    def __init__(self, network: Any, size: list[int], most: tuple[int, int]) -> None:
        super().__init__()
        self.network = network
        spare_x, spare_y = (np.subtract(most, size) % max(32, int(network.stride.max()))).tolist()
        self.padding = spare_x // 2, spare_x - spare_x // 2, spare_y // 2, spare_y - spare_y // 2

    def forward(self, picture: Tensor, *scanned: Tensor) -> tuple[Tensor, ...]:
        self.scanned, self.sequences = scanned, list[Tensor]()
        x = F.pad(picture.float().permute(0, 3, 1, 2).flip(1), self.padding, value=114.0) / 255
        rows, head = self.network(x)[0], self.network.model[-1]
        rows = rows[0] if isinstance(rows, tuple) else rows  # Masks come beside them.
        if head.end2end:
            boxes, rest = rows[..., :4], rows[..., 4:6]
        else:
            rows = rows.transpose(1, 2)
            boxes = torch.cat([rows[..., :2] - rows[..., 2:4] / 2, rows[..., :2] + rows[..., 2:4] / 2], 2)
            scores, classes = rows[..., 4 : 4 + head.nc].max(2)
            rest = torch.stack([scores, classes.float()], 2)
        return torch.cat([boxes - torch.tensor(self.padding[::2] * 2), rest], 2), *self.sequences

    def stand_in(self, u: Tensor, *rest: Tensor) -> Tensor:
        channels = int(u.shape[2])
        self.sequences.append(F.pad(u, (0, -channels % LANES)))
        return self.scanned[len(self.sequences) - 1][..., :channels]
