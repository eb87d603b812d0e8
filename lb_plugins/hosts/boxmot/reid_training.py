"""Has `boxmot train-reid` train a plugin's network by its own recipe, and on as few animals as a pen has."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lb_plugins.plugins.registry import installed


def settings_for(original: Callable[..., Any], payload: Any, *, explicit_keys: Any = None) -> Any:
    """A plugin network's own recipe stands in for BoxMOT's defaults, which suit transformers."""
    settings = original(payload, explicit_keys=explicit_keys)
    offer = installed().offers["ReID backbone"].get(settings.model)
    if offer and offer.spec.recipe:
        defaults = sys.modules[original.__module__].load_training_config(offer.spec.recipe)
        settings = original({**defaults, **payload}, explicit_keys=explicit_keys)
    if offer and settings.data_dir:
        _fit_batches(settings)
    return settings


def _fit_batches(settings: Any) -> None:
    """BoxMOT's epoch is one batch per `p_ids` identities: for a small pen, silently no batch at all."""
    identities = [
        path.name.split("_")[0] for path in Path(settings.data_dir).glob("bounding_box_train/*.jpg")
    ]
    if identities:
        settings.p_ids = min(settings.p_ids, len(set(identities)))
        whole_pass = max(1, len(identities) // (settings.p_ids * settings.k_instances))
        settings.pk_steps_per_epoch = settings.pk_steps_per_epoch or whole_pass


def optimizer_for(original: Callable[..., Any], self: Any, trainer: Any, parameter_groups: Any) -> Any:
    offer = installed().offers["ReID backbone"].get(trainer.model_name)
    if not offer or offer.spec.sgd_momentum is None:
        return original(self, trainer, parameter_groups)
    self.optimizer_name = "SGD"
    sgd = sys.modules["torch"].optim.SGD
    return sgd(parameter_groups, trainer.lr, offer.spec.sgd_momentum, weight_decay=trainer.weight_decay)
