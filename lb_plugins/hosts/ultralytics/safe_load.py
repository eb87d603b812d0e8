"""Lets checkpoints with plugin layers load under `ULTRALYTICS_SAFE_LOAD=1`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lb_plugins.errors import InputError
from lb_plugins.plugins.registry import installed


def torch_safe_load(original: Callable[..., Any], weight: Any, safe_only: bool | None = None) -> Any:
    """Under restricted loading, allow the network classes of the packages that register layers."""
    restricted = sys.modules[original.__module__].SAFE_LOAD if safe_only is None else safe_only
    if restricted and Path(str(weight)).is_file():
        _allow_plugin_classes(str(weight))
    return original(weight, safe_only)


def _allow_plugin_classes(weight: str) -> None:
    try:
        wanted = set(torch.serialization.get_unsafe_globals_in_checkpoint(weight))
    except (ValueError, RuntimeError):
        return  # Not a checkpoint, which the host says better.
    packages = set()
    for offer in installed().offers["layer"].values():
        package = offer.spec.target.split(":")[0].split(".")[0]
        if any(path.startswith(f"{package}.") for path in wanted):
            packages.add(package)
            with suppress(InputError):  # If the checkpoint needs this one, the host says what is missing.
                offer.load()
    for path in wanted:
        module, _, name = path.rpartition(".")
        found = getattr(sys.modules.get(module), name, None) if module.split(".")[0] in packages else None
        if isinstance(found, type) and issubclass(found, nn.Module):
            torch.serialization.add_safe_globals([found])
