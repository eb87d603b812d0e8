"""Makes MMAction2 1.2 import, load its own checkpoints on today's torch, and work with plugin parts."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.hosts.mmaction.configs import load_named_model
from lb_plugins.hosts.patching import report_unsupported, wrap

MISSING = "mmaction.models.localizers.drn.drn"


def patch(module: ModuleType) -> None:
    match module.__name__:
        case "mmengine.runner.checkpoint":
            wrap(module, "_load_checkpoint", ["filename"], _load_checkpoint)
        case "mmaction.utils.dependency":
            _drop_language_models(module)
        case "mmaction.registry":
            _supply_missing_module(Path(str(module.__file__)).parent)
            _admit_plugins(module)


def _drop_language_models(dependency: Any) -> None:
    """They were written for transformers 4.28, and fail at import on a recent one."""
    versions = (dependency.digit_version(found.version) for found in distributions(name="transformers"))
    if any(version >= (4, 45) for version in versions):
        dependency.WITH_MULTIMODAL = False


def _supply_missing_module(package: Path) -> None:
    """The wheel lacks it, and imports it."""
    if not (package / "models" / "localizers" / "drn").exists():
        sys.modules[MISSING] = ModuleType(MISSING)
        vars(sys.modules[MISSING])["DRN"] = None


def _admit_plugins(registries: ModuleType) -> None:
    if not hasattr(registries.MODELS, "_locations"):
        return report_unsupported(registries.__name__, "MODELS._locations")
    for registry in vars(registries).values():
        if isinstance(registry, registries.Registry) and registry.parent is not None:
            registry._locations.append("lb_plugins.hosts.mmaction.registration")
    inference, runner = import_module("mmengine.infer.infer"), import_module("mmengine.runner.runner")
    wrap(inference, "BaseInferencer._load_model_from_metafile", ["self", "model"], load_named_model)
    wrap(runner, "broadcast", ["data"], _broadcast)


def _broadcast(original: Callable[..., None], data: Any, *args: Any, **kwargs: Any) -> None:
    """The runner sends a whole state dict to the other processes. Each already has our `ClipSpec`."""
    if not isinstance(data, dict):
        original(data, *args, **kwargs)


def _load_checkpoint(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    from mmengine import ConfigDict, HistoryBuffer

    from lb_plugins.recognition.checkpoint import allowing_logs

    with allowing_logs(HistoryBuffer, ConfigDict):
        return original(*args, **kwargs)
