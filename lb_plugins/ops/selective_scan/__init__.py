"""Mamba's selective scan, run in several directions over one sequence and summed.

The names load on first use, so that `kernels` can be had without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lb_plugins.ops.selective_scan.op import selective_scan
    from lb_plugins.ops.selective_scan.reference import initial_step_bias, selective_scan_reference

__all__ = ["initial_step_bias", "selective_scan", "selective_scan_reference"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'op' if name == 'selective_scan' else 'reference'}"), name)
