"""Keeps weight decay off the parameters that a layer lists in its `NO_WEIGHT_DECAY`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from lb_plugins.hosts.patching import wrap


def patch(trainer: ModuleType) -> None:
    wrap(trainer, "BaseTrainer.build_optimizer", ["self", "model"], _build_optimizer)


def _build_optimizer(original: Callable[..., Any], self: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    """Move those parameters in with the normalization weights, which the host never decays."""
    optimizer = original(self, model, *args, **kwargs)
    exempt = [
        getattr(layer, name) for layer in model.modules() for name in getattr(layer, "NO_WEIGHT_DECAY", ())
    ]
    if exempt:
        moved = {id(parameter) for parameter in exempt}
        for group in optimizer.param_groups:
            group["params"] = [parameter for parameter in group["params"] if id(parameter) not in moved]
        [group for group in optimizer.param_groups if group["param_group"] == "bn"][-1]["params"] += exempt
    return optimizer
