"""Livestock behavior from video. `analyze` and `revise` load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["InputError", "analyze", "revise"]

if TYPE_CHECKING:
    from lb_plugins.analysis.pipeline import analyze
    from lb_plugins.analysis.revise import revise
    from lb_plugins.errors import InputError

_HOMES = {
    "analyze": "lb_plugins.analysis.pipeline",
    "revise": "lb_plugins.analysis.revise",
    "InputError": "lb_plugins.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
