"""Each detector against its stock baseline on the CPU: `predict`, and a training step's time and memory.

Both use as many threads as Ultralytics gives them, which is one fewer than the cores. Model files given as
arguments are the only ones measured.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from timing import side_by_side

PAIRS = [
    ("yolov8n.yaml", "maca_net.yaml"),
    ("yolov8n.yaml", "yolov8n_bif_dsc.yaml"),
    ("yolo11n.yaml", "yolo11n_scsa_wfu_wt.yaml"),
]
CLASSES = 4  # For both: the stock file has 80, which would make its head slower.
PICTURES = [
    (1, 416, 416),
    (1, 640, 640),
    (1, 160, 256),
    (1, 384, 640),
    (8, 416, 416),
]  # Batch, height, width.
BATCH, SIDE = 16, 416


def build(name: str) -> Any:
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    model = YOLO(name)
    model.model = DetectionModel(name, nc=CLASSES, verbose=False)
    return model


def predict(pair: tuple[str, str]) -> None:
    models = {name: build(name) for name in pair}
    for batch, height, width in PICTURES:
        images = list(np.random.default_rng(0).integers(0, 256, (batch, height, width, 3), np.uint8))
        work = {
            name: partial(model.predict, images, imgsz=width, device="cpu") for name, model in models.items()
        }
        stock, ours = side_by_side(work, 60 // batch, warm_up=3).values()
        print(
            f"predict, {batch} × {width}×{height}, {torch.get_num_threads()} thread(s): "
            f"stock {1000 * stock:.1f} ms, ours {1000 * ours:.1f} ms, {ours / stock:.2f}×"
        )


@cache
def _training(name: str) -> tuple[torch.nn.Module, torch.optim.Optimizer, dict[str, torch.Tensor]]:
    from ultralytics.cfg import get_cfg
    from ultralytics.utils.torch_utils import select_device

    select_device("cpu")
    torch.manual_seed(0)
    model = build(name).model.train()
    model.args = get_cfg()
    batch = {
        "img": torch.rand(BATCH, 3, SIDE, SIDE),
        "batch_idx": torch.arange(BATCH).repeat_interleave(8).float(),
        "cls": torch.zeros(8 * BATCH, 1),
        "bboxes": torch.rand(8 * BATCH, 4) * 0.3 + 0.2,
    }
    return model, torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9), batch


def _step(name: str) -> int:
    """Returns this process's peak memory so far, in KiB on Linux."""
    model, optimizer, batch = _training(name)
    model(batch)[0].sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def train(pair: tuple[str, str]) -> None:
    """Each model has a process of its own, and the two take turns."""
    processes = {name: ProcessPoolExecutor(1, get_context("spawn")) for name in pair}
    peaks = {}

    def step(name: str) -> None:
        peaks[name] = processes[name].submit(_step, name).result() / 2**20

    stock, ours = side_by_side({name: partial(step, name) for name in pair}, 5, warm_up=2).values()
    print(f"training step, batch {BATCH}: stock {stock:.2f} s, ours {ours:.2f} s, {ours / stock:.2f}×")
    stock, ours = peaks.values()
    print(f"peak memory of the process: stock {stock:.2f} GiB, ours {ours:.2f} GiB, {ours / stock:.2f}×")


if __name__ == "__main__":
    for measure in train, predict:  # In this order, since a child inherits its parent's peak memory.
        for pair in (pair for pair in PAIRS if pair[1] in sys.argv or len(sys.argv) == 1):
            print(pair[1])
            measure(pair)
