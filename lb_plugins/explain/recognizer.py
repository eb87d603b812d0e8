"""`lb explain` for recognizers."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lb_plugins.colors import behavior_colors
from lb_plugins.detection.detector import find_device
from lb_plugins.errors import InputError, require_number
from lb_plugins.explain.heat import heat_maps, overlay, require_methods, save
from lb_plugins.progress import Progress, silent
from lb_plugins.recognition.checkpoint import load_network
from lb_plugins.recognition.clips import letterbox, pictures_at, sample_times
from lb_plugins.recognition.imagenet import TimmBackbone
from lb_plugins.recognition.network import ClipNetwork, ClipSpec
from lb_plugins.runs.outputs import require_empty
from lb_plugins.video.clock import Timed
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.reader import Pending, Video

TILE, COLUMNS = 320, 4


def explain_recognizer(
    checkpoint: Path,
    source: Path,
    out: Path,
    *,
    method: str | None = None,
    classes: Sequence[str] | None = None,
    windows: int = 8,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write a sheet of frames for each window, its likeliest class or `classes`, and method."""
    methods = require_methods(method)
    require_number("--frames", windows, 1, 10_000, whole=True)
    require_empty(out)
    video, network = Video(source), load_network(checkpoint)
    spec, evidence = network.spec, ClipEvidence(network).to(find_device(device))
    if unknown := [name for name in classes or () if name not in spec.classes]:
        known = ", ".join(spec.classes)
        raise InputError(f"{checkpoint} has no class {unknown[0]!r}. Its classes are: {known}.")
    spread, colors, written = _spread(video.length_s, spec, windows), behavior_colors(spec.classes), []
    for done, (times, pictures) in enumerate(zip(spread, _clips(video, spread), strict=True), 1):
        with torch.no_grad():
            maps = evidence.maps(pictures)
            scores = evidence(maps)[0].softmax(0)
        for behavior in classes or [spec.classes[int(scores.argmax())]]:
            category = spec.classes.index(behavior)
            labels = [f"{time_s:.2f} s  {behavior} {scores[category]:.2f}" for time_s in times]
            for used, (heat,) in heat_maps(evidence, [evidence.layer], maps, category, methods):
                sheet = _sheet(pictures, np.split(heat, len(pictures)), labels, colors[behavior])
                written.append(save(sheet, out, f"{source.stem}_{times[0]:.2f}s", behavior, used))
        progress("Explaining", done, len(spread))
    return written


class ClipEvidence(nn.Module):
    """Gives (1, class) logits from a clip's last feature maps.

    These are stacked into one tall (1, c, frames × h, w) map, so that heat is on one scale in all frames.
    """

    def __init__(self, network: ClipNetwork) -> None:
        super().__init__()
        self.network, self.layer = network.requires_grad_(False), nn.Identity()
        backbone = network.backbone
        self.timm: Any = backbone.network if isinstance(backbone, TimmBackbone) else None  # Pools by itself.
        self.channel_axis = 3 if getattr(self.timm, "output_fmt", None) == "NHWC" else 1

    def maps(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """From a clip's BGR pictures."""
        frames = torch.from_numpy(np.stack([letterbox(x, self.network.spec.frame_size) for x in pictures]))
        frames = self.network.normalized(frames.to(self.network.mean.device).permute(0, 3, 1, 2))
        maps = self.timm.forward_features(frames) if self.timm else self.network.backbone(frames)
        if maps.ndim != 4 or min(maps.movedim(self.channel_axis, 1).shape[2:]) < 2:
            raise InputError(
                "This recognizer's backbone ends in tokens or a single cell, so it has no map to show. "
                "Explain a convolutional or Mamba one, trained with a frame_size of 64 or more."
            )
        return maps.movedim(self.channel_axis, 0).flatten(1, 2)[None]

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.layer(maps.clone().requires_grad_())[0].unflatten(1, (self.network.spec.clip_length, -1))
        maps = maps.movedim(0, self.channel_axis)
        with torch.backends.cudnn.flags(enabled=False):  # Its GRU has no gradient in evaluation mode.
            return self.network.head((self.timm.forward_head(maps) if self.timm else maps.mean((2, 3)))[None])


def _spread(length_s: float, spec: ClipSpec, most: int) -> list[np.ndarray]:
    """The frames' times in windows that do not overlap, each in the middle of an equal part of the video."""
    count = min(most, max(1, int(length_s / (spec.clip_seconds or length_s))))
    times = sample_times(length_s / count, spec.clip_length, spec.clip_seconds)
    return [times + part * length_s / count for part in range(count)]


def _clips(video: Video, spread: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """In one pass. The frame that ends a window may also start the next."""
    frames = video.decoded()
    last: list[Timed[Pending]] = []

    def onward() -> Iterator[Timed[Pending]]:
        for frame in chain(last.copy(), frames):
            last[:] = [frame]
            yield frame

    return (pictures_at(onward(), times) for times in spread)


def _sheet(pictures: list[np.ndarray], heats: list[np.ndarray], labels: list[str], color: str) -> np.ndarray:
    columns = min(COLUMNS, len(pictures))
    tiles = np.zeros((len(pictures) + -len(pictures) % columns, TILE, TILE, 3), np.uint8)
    for tile, picture, heat, label in zip(tiles, pictures, heats, labels, strict=False):
        tile[:] = overlay(letterbox(picture[..., ::-1], TILE), heat)
        draw_box(tile, (0, 0, TILE, TILE), label, color)
    return np.vstack([np.hstack(list(row)) for row in tiles.reshape(-1, columns, TILE, TILE, 3)])
