"""Makes the plugins' model files work by bare name, from any directory."""

import re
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

        offers = installed().offers["model file"]
        # For `yolo11s_x.yaml` the host also asks for `yolo11_x.yaml`, and builds it at the scale s.
        if offer := offers.get(name) or offers.get(re.sub(r"^(yolov?\d+)_", r"\1n_", name)):
            file = str(offer.spec)
    return original(file, *args, **kwargs)
