"""Tells operators when their kernels are of no use."""

from collections.abc import Callable
from contextvars import ContextVar

import torch

SCAN_STAND_IN: ContextVar[Callable[..., torch.Tensor] | None] = ContextVar("scan_stand_in", default=None)
"""Takes the selective scan's place, for a graph that will be run with our kernel spliced in."""


def compiling() -> bool:
    """Whether the model is being recorded for our own fast path."""
    return SCAN_STAND_IN.get() is not None


def exporting() -> bool:
    """Whether the model is being recorded as a graph, which must then run without this package."""
    return torch.jit.is_tracing() or torch.compiler.is_exporting()
