"""Lets Grad-CAM ask a detector where it sees each class."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from lb_plugins.errors import InputError
from lb_plugins.offline import paths_as_given


class ClassEvidence(nn.Module):
    """Gives (picture, class) sums of the logits of all candidate boxes that score above `least_score`.

    `layers` are the outputs of the given rows of the model file, by default the last hidden layer of
    the head's class branch at each level, as Grad-CAM prescribes.
    """

    def __init__(self, weights: Path, least_score: float, rows: Sequence[int] | None) -> None:
        from ultralytics.nn.tasks import load_checkpoint

        super().__init__()
        with paths_as_given():
            self.network: Any = load_checkpoint(str(weights.absolute()))[0].requires_grad_(False)
        self.least_score = least_score
        *body, head = self.network.model
        if outside := [row for row in rows or () if row not in range(len(body))]:
            raise InputError(f"{weights} has the layers 0 to {len(body) - 1}, and no {outside[0]}.")
        branches = getattr(head, "one2one_cv3" if getattr(head, "end2end", False) else "cv3", None)
        if rows or not branches:
            self.layers = [body[row] for row in sorted(set(rows or np.array(head.f) % len(body)))]
        else:
            self.layers = [branch[-2] for branch in branches]
        for layer in self.layers:
            layer.register_forward_hook(_require_one_map)

    def forward(self, pictures: Tensor) -> Tensor:
        head = self.network.model[-1]
        boxes = self.network(pictures.requires_grad_())[0]
        boxes = boxes[0] if isinstance(boxes, tuple) else boxes  # Masks come beside them.
        if getattr(head, "end2end", True):  # Rows of box, score and class.
            classes = torch.arange(head.nc, device=boxes.device)[:, None]
            scores = boxes[:, None, :, 4] * (boxes[:, None, :, 5] == classes)
        else:
            scores = boxes[:, 4 : 4 + head.nc]
        return (scores.logit(1e-7) * (scores >= self.least_score)).sum(2)

    def prepare(self, image: np.ndarray, size: int) -> tuple[Tensor, tuple[slice, slice]]:
        """A BGR picture as the network takes it, and the part of that which is not padding."""
        from ultralytics.data.augment import LetterBox

        stretched = not hasattr(self.network.model[-1], "end2end")  # RT-DETR.
        stride = max(32, int(self.network.stride.max()))
        boxed = LetterBox((size, size), not stretched, stretched, stride=stride)(image=image)
        sides = np.array(boxed.shape[:2])
        inner = sides if stretched else np.round(np.array(image.shape[:2]) * size / max(image.shape[:2]))
        top, left = ((sides - inner) // 2).astype(int)
        gray = self.network.yaml.get("channels", 3) == 1
        boxed = cv2.cvtColor(boxed, cv2.COLOR_BGR2GRAY if gray else cv2.COLOR_BGR2RGB)
        picture = torch.from_numpy(np.atleast_3d(boxed)).permute(2, 0, 1)[None] / 255
        return picture, np.s_[top : top + max(1, int(inner[0])), left : left + max(1, int(inner[1]))]


def _require_one_map(layer: Any, inputs: Any, output: Any) -> None:
    if not isinstance(output, Tensor):
        raise InputError(f"Layer {layer.i} has several outputs. Give one of the layers that pick from it.")
