"""Makes MMAction2 1.2 import, load its own checkpoints on today's torch, and look for plugin parts."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.hosts.mmaction.configs import offered
from lb_plugins.hosts.patching import report_unsupported, wrap

MISSING = "mmaction.models.localizers.drn.drn"


def patch(module: Any) -> None:
    if module.__name__ == "mmengine.runner.checkpoint":
        wrap(module, "_load_checkpoint", ["filename"], _load_checkpoint)
    elif module.__name__ == "mmaction.utils.dependency":
        # Its language models were written for transformers 4.28, and fail at import on a recent one.
        if any(
            module.digit_version(found.version) >= (4, 45) for found in distributions(name="transformers")
        ):
            module.WITH_MULTIMODAL = False
    elif not hasattr(module.MODELS, "_locations"):
        report_unsupported(module.__name__, "MODELS._locations")
    else:
        for registry in vars(module).values():
            if isinstance(registry, module.Registry) and registry.parent is not None:
                registry._locations.append("lb_plugins.hosts.mmaction.registration")
        inference = import_module("mmengine.infer.infer")
        wrap(inference, "BaseInferencer._load_model_from_metafile", ["self", "model"], _load_named_model)
        if not Path(module.__file__).with_name("models").joinpath("localizers", "drn").exists():
            sys.modules[MISSING] = ModuleType(MISSING)  # The wheel lacks it, and imports it.
            vars(sys.modules[MISSING])["DRN"] = None


def _load_named_model(original: Callable[..., Any], self: Any, model: str) -> Any:
    from mmengine import Config

    return (Config.fromfile(model), None) if offered(model) else original(self, model)


def _load_checkpoint(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    from mmengine import ConfigDict, HistoryBuffer

    from lb_plugins.recognition.checkpoint import allowing_logs

    with allowing_logs(HistoryBuffer, ConfigDict):
        return original(*args, **kwargs)
