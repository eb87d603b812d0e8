"""Livestock behavior from video.

The start-up hook imports this module in every Python process, so it imports nothing, not even `typing`.
"""

__version__ = "0.1.0"
__all__ = ["InputError", "analyze"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lb_plugins.analysis.pipeline import analyze
    from lb_plugins.errors import InputError

_HOMES = {"analyze": "lb_plugins.analysis.pipeline", "InputError": "lb_plugins.errors"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
