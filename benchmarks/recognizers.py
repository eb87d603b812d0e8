"""Recognizers against their peers on the CPU at 224².

`recognizers.py predict` and `train` compare them. `memory` gives the peak of a step of each shipped config.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

import timm
import torch
from mmaction.registry import MODELS
from mmengine import Config, init_default_scope
from timing import side_by_side

PAIRS = [("TSM", "pbatn_config.py"), ("ConvNeXt-T", "st_mamba_config.py")]
CONFIGS = ["pbatn", "pban", "tsn", "st_mamba", "s_mamba", "s_convnext"]


@cache
def build(name: str) -> Any:
    """A backbone, which is all but a thousandth of the work."""
    init_default_scope("mmaction")
    if name == "ConvNeXt-T":
        return timm.create_model("convnext_tiny", num_classes=0)
    if name == "TSM":
        return MODELS.build({"type": "ResNetTSM", "depth": 50, "norm_eval": False, "pretrained2d": False})
    return MODELS.build(Config.fromfile(name).model).network.backbone


@torch.no_grad()
def predict() -> None:
    for threads in 1, 2:
        torch.set_num_threads(threads)
        for pair, frames in (PAIRS[0], 8), (PAIRS[1], 1), (PAIRS[1], 20):
            x = torch.randn(frames, 3, 224, 224)
            for name in pair:
                build(name).eval()
            peer, ours = side_by_side(
                {name: partial(build(name), x) for name in pair}, 5 + 20 // frames
            ).values()
            print(
                f"{frames} frame(s), {threads} thread(s): {pair[0]} {1000 * peer:.0f} ms, "
                f"{pair[1]} {1000 * ours:.0f} ms, {ours / peer:.2f}×"
            )


def _peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _step(name: str) -> float:
    build(name).train()
    build(name)(torch.randn(8, 3, 224, 224)).square().mean().backward()
    return _peak_gib()


def train() -> None:
    """Forward and backward over eight frames. Each network has a process of its own, and they take turns."""
    for pair in PAIRS:
        processes, peaks = {name: ProcessPoolExecutor(1, get_context("spawn")) for name in pair}, {}

        def step(name: str, processes: Any = processes, peaks: Any = peaks) -> None:
            peaks[name] = processes[name].submit(_step, name).result()

        seconds = side_by_side({name: partial(step, name) for name in pair}, 3)
        print(", ".join(f"{name} {seconds[name]:.2f} s and {peaks[name]:.2f} GiB" for name in pair))


def _shipped_step(name: str) -> float:
    """With the gradients and two optimizer states of every parameter in place, as in a later step."""
    init_default_scope("mmaction")
    config = Config.fromfile(name)
    model = MODELS.build(config.model)
    held = [torch.ones_like(parameter) for parameter in model.parameters() for _ in range(3)]
    model(torch.rand(config.batch_size, config.clip_length, 3, 224, 224) * 255).square().mean().backward()
    del held
    return _peak_gib()


def memory() -> None:
    for name in sys.argv[2:] or CONFIGS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(
                f"{name}: {process.submit(_shipped_step, f'{name}_config.py').result():.2f} GiB", flush=True
            )


if __name__ == "__main__":
    {"predict": predict, "train": train, "memory": memory}[sys.argv[1]]()
