"""Tells operators when their kernels are of no use."""

from collections.abc import Callable
from contextvars import ContextVar

import torch

SCAN_STAND_IN: ContextVar[Callable[..., torch.Tensor] | None] = ContextVar("scan_stand_in", default=None)
"""Takes the selective scan's place, for a graph that will be run with our kernel spliced in."""


def exporting() -> bool:
    """Whether the model is being recorded as a graph, which must then run without this package."""
    return torch.jit.is_tracing() or torch.compiler.is_exporting()
