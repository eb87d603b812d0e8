"""Tells operators when their kernels are of no use."""

import torch


def exporting() -> bool:
    """Whether the model is being recorded as a graph, which must then run without this package."""
    return torch.jit.is_tracing() or torch.compiler.is_exporting()
