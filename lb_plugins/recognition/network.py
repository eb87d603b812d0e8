"""A whole recognizer, and the description of it that its checkpoints carry."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lb_plugins.errors import InputError
from lb_plugins.plugins.registry import installed

MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, in RGB.


@dataclass(frozen=True)
class ClipSpec:
    """A clip is `clip_length` frames over `clip_seconds`, letterboxed to `frame_size` pixels square.

    `subject` is what the training clips showed, if that is known: "animals" or "view". `backbone` and `head`
    have the `type` of a plugin's recognizer part, and its arguments.
    """

    classes: list[str]
    frame_size: int
    clip_length: int
    clip_seconds: float | None
    subject: str | None
    backbone: dict[str, Any]
    head: dict[str, Any]


class ClipNetwork(nn.Module):
    """From (clips, frames, 3, h, w) RGB pictures, 0 to 255, to class logits.

    A backbone takes (clips × frames, 3, h, w) and gives maps of its `width`. If it looks across frames it has
    a `clip_length`, which is set here; otherwise its `frames_are_independent`.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, spec: ClipSpec) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = _build(spec.backbone)
        self.backbone.clip_length = spec.clip_length
        self.head = _build(spec.head, self.backbone.width, len(spec.classes))
        for name, values in ("mean", MEAN), ("deviation", DEVIATION):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def normalized(self, frames: Tensor) -> Tensor:
        """What the backbone takes."""
        return (frames - self.mean) / self.deviation

    def features(self, frames: Tensor) -> Tensor:
        """(frames, width), from (frames, 3, h, w)."""
        return self.backbone(self.normalized(frames)).mean((2, 3))

    def forward(self, clips: Tensor) -> Tensor:
        if clips.shape[1] != self.spec.clip_length:
            raise ValueError(
                f"This network takes clips of {self.spec.clip_length} frames, not {clips.shape[1]}"
            )
        return self.head(self.features(clips.flatten(0, 1)).unflatten(0, clips.shape[:2]))


def _build(part: dict[str, Any], *arguments: int) -> Any:
    options = dict(part)
    build = installed().find("recognizer part", options.pop("type")).load()
    try:
        inspect.signature(build).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"The settings of {part['type']} do not fit it: {error}.") from error
    return build(*arguments, **options)
