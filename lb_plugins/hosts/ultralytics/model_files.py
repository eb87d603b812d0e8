"""Makes the plugins' model files work by bare name, from any directory."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from _lb_plugins_hook import WATCHED

from lb_plugins.hosts.patching import report_unsupported, wrap


def patch(checks: ModuleType) -> None:
    wrap(checks, "check_file", ["file"], _check_file)
    # The first of the watched modules to load. One that has moved would never load, and so never complain.
    site = Path(str(checks.__file__)).parents[2]
    for name in WATCHED:
        if name.startswith("ultralytics.") and not any(site.glob(name.replace(".", "/") + "*")):
            report_unsupported("ultralytics", f"module {name}")


def _check_file(original: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
    """A file in the working directory wins, then one of Ultralytics' own, then a plugin's."""
    name = str(file).strip()
    if name.endswith((".yaml", ".yml")) and name == Path(name).name and not original(name, hard=False):
        from lb_plugins.plugins.registry import installed

        if offer := installed().offers["model file"].get(name):
            file = str(offer.spec)
    return original(file, *args, **kwargs)
