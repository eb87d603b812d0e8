"""Runs at the start of every Python process, from `lb_plugins.pth`, and waits for a host to be imported.

It is installed outside the package, as `_lb_plugins_hook`: import it by that name, and reinstall after an
edit. It imports only what the interpreter has already loaded.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# Host module -> our modules under `lb_plugins.hosts`, whose `patch(module)` runs once it has been executed.
WATCHED = {
    "ultralytics.cfg": ["ultralytics.transfer"],
    "ultralytics.utils.checks": ["ultralytics.model_files"],
    "ultralytics.nn.tasks": ["ultralytics.layers", "ultralytics.transfer"],
    "ultralytics.engine.trainer": ["ultralytics.optimizer", "ultralytics.transfer"],
    "ultralytics.engine.exporter": ["ultralytics.export"],
    "ultralytics.trackers.track": ["ultralytics.trackers"],
    "mim.utils.utils": ["mmaction.configs"],
    "mmengine.config.config": ["mmaction.configs"],
    "mmengine.runner.checkpoint": ["mmaction.repairs"],
    "mmaction.utils.dependency": ["mmaction.repairs"],
    "mmaction.registry": ["mmaction.repairs"],
    "boxmot.trackers.config": ["boxmot.registration"],
    "boxmot.trackers.registry": ["boxmot.registration"],
    "boxmot.engine.tracker_config": ["boxmot.registration"],
    "boxmot.reid.backbones.registry": ["boxmot.registration"],
    "boxmot.reid.training.presets": ["boxmot.registration"],
    "boxmot.reid.training.recipes.cnn_reid": ["boxmot.registration"],
}


class PatchingLoader:
    """Stands in for a watched module's loader until that module has been executed."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self.spec = spec
        self.loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        from importlib import import_module

        module.__loader__ = self.spec.loader = self.loader
        self.loader.exec_module(module)
        for name in WATCHED[self.spec.name]:
            import_module(f"lb_plugins.hosts.{name}").patch(module)


class HostFinder:
    """Lets the other finders locate a watched module, then wraps its loader."""

    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in WATCHED or name in self.searching:
            return None
        from importlib.util import find_spec

        self.searching.add(name)
        try:
            spec = None if target else find_spec(name)
        finally:
            self.searching.discard(name)
        if spec and spec.loader:
            spec.loader = PatchingLoader(spec)  # type: ignore[assignment]
        return spec


def install() -> None:
    """Start watching, unless `LB_PLUGINS_DISABLE` says not to."""
    disabled = os.environ.get("LB_PLUGINS_DISABLE", "").lower() not in ("", "0", "false", "no", "off")
    if not disabled and not any(isinstance(finder, HostFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, HostFinder())
