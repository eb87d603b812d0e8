"""Slides a recognizer over a recording, in windows as long as its training clips."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from lb_plugins.boxes import iou
from lb_plugins.recognition.clips import cut, letterbox, square_around
from lb_plugins.recognition.network import ClipNetwork

SAME_CROP_IOU = 0.9  # A resting animal keeps its crop from window to window, and with it its features.
PIXELS_AT_ONCE = 32 * 224 * 224


class Window(NamedTuple):
    """The times of the frames that the network sees, and the time that its answer stands for."""

    times: np.ndarray
    start_s: float
    end_s: float


def windows(recorded: Iterable[Sequence[float]], count: int, clip_s: float) -> Iterator[Window]:
    """Half overlapping, and never over a gap. A stretch shorter than a clip gets none."""
    step_s = clip_s / count
    for from_s, to_s in recorded:
        last = round((to_s - from_s) / step_s - 1e-6) - count
        firsts = [*range(0, last, max(1, count // 2)), last] if last >= 0 else []
        start_s = from_s
        for first, coming in zip(firsts, [*firsts[1:], None], strict=False):
            end_s = to_s if coming is None else round(from_s + (first + coming + count) / 2 * step_s, 6)
            yield Window(from_s + (np.arange(first, first + count) + 0.5) * step_s, start_s, end_s)
            start_s = end_s


class Scorer:
    """Scores one window after another, and keeps of each what the next can use."""

    def __init__(self, network: ClipNetwork) -> None:
        self._network = network
        self._reuses = getattr(network.backbone, "frames_are_independent", False)
        self._crops: dict[int, np.ndarray | None] = {}
        self._known: dict[tuple[int, float], torch.Tensor] = {}

    @torch.inference_mode()
    def __call__(
        self, pictures: Mapping[float, np.ndarray], boxes: Mapping[int, np.ndarray | None]
    ) -> dict[int, np.ndarray]:
        """Class probabilities by animal, from a window's pictures and its boxes; None is the whole view."""
        spec, crops, known = self._network.spec, {}, dict[tuple[int, float], torch.Tensor]()
        for animal, own in boxes.items():
            crop, before = None if own is None else square_around(own), self._crops.get(animal)
            if crop is None or (before is not None and iou(crop[None], before[None]) > SAME_CROP_IOU):
                crop = before
                known |= {(animal, t): self._known[animal, t] for t in pictures if (animal, t) in self._known}
            crops[animal] = crop
        wanted = [
            (animal, time_s) for animal in crops for time_s in pictures if (animal, time_s) not in known
        ]
        batch = spec.clip_length * max(1, PIXELS_AT_ONCE // spec.frame_size**2 // spec.clip_length)
        for first in range(0, len(wanted), batch):
            keys = wanted[first : first + batch]
            frames = [letterbox(_part(pictures[t], crops[animal]), spec.frame_size) for animal, t in keys]
            tensor = torch.from_numpy(np.stack(frames)).to(self._network.mean.device).permute(0, 3, 1, 2)
            known.update(zip(keys, self._network.features(tensor.float()), strict=True))
        self._crops, self._known = crops, known if self._reuses else {}
        if not crops:
            return {}
        features = torch.stack([torch.stack([known[animal, t] for t in pictures]) for animal in crops])
        return dict(zip(crops, self._network.head(features).softmax(1).cpu().numpy(), strict=True))


def _part(picture: np.ndarray, crop: np.ndarray | None) -> np.ndarray:
    return picture if crop is None else cut(picture, crop)
