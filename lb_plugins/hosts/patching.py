"""Wraps a host's function, or says which host version no longer has it."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable
from typing import Any

from lb_plugins import __version__


def wrap(owner: Any, path: str, parameters: list[str], wrapper: Callable[..., Any]) -> None:
    """Route calls of the function at `path` in the module `owner` to `wrapper(original, *args, **kwargs)`.

    The function must start with `parameters`. If it does not, it is left alone and the user is told.
    """
    module = owner.__name__
    *parents, name = path.split(".")
    for parent in parents:
        owner = getattr(owner, parent, None)
    original = getattr(owner, name, None)
    if (
        not callable(original)
        or list(inspect.signature(original).parameters)[: len(parameters)] != parameters
    ):
        report_unsupported(module, f"{path}({', '.join(parameters)})")
        return

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    static = isinstance(inspect.getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(patched) if static else patched)


def report_unsupported(module: str, missing: str) -> None:
    """Name the host version whose `module` lacks something that we rely on."""
    host = module.partition(".")[0]
    version = getattr(sys.modules[host], "__version__", "(unknown version)")
    logging.getLogger("lb_plugins").warning(
        f"lb-plugins {__version__} cannot extend {host} {version}: {module} has no {missing}. "
        f"Stock {host} works as before, but plugins will not. Update lb-plugins, or install an older {host}."
    )
