"""Transfer learning in two stages, and a `freeze` that spares layers at their random start.

A stock model that is trained with stock options is left to the host.
"""

import math
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from lb_plugins.errors import InputError, require_number
from lb_plugins.hosts.patching import wrap

OPTIONS = {"freeze_epochs": None, "thawed_lr_factor": None}
_stages: WeakKeyDictionary[Any, "Stages"] = WeakKeyDictionary()  # By trainer.


def patch(module: ModuleType) -> None:
    if module.__name__ == "ultralytics.cfg":
        wrap(module, "check_dict_alignment", ["base", "custom"], _check_dict_alignment)
    elif module.__name__ == "ultralytics.nn.tasks":
        wrap(module, "BaseModel.load", ["self", "weights"], _load)
    else:
        wrap(module, "BaseTrainer.setup_model", ["self"], _setup_model)
        wrap(module, "BaseTrainer.build_optimizer", ["self"], _build_optimizer)


def _check_dict_alignment(original: Callable[..., Any], base: Any, custom: Any, *args: Any, **kw: Any) -> Any:
    return original({**OPTIONS, **base} if OPTIONS.keys() & custom.keys() else base, custom, *args, **kw)


def _load(original: Callable[..., Any], self: Any, weights: Any, *args: Any, **kwargs: Any) -> Any:
    """Until it is trained, a model with plugin layers lists its `pretrained` parameters. Others have all."""
    result = original(self, weights, *args, **kwargs)
    if hasattr(self.model, "pretrained"):
        source = (weights.get("ema") or weights["model"]) if isinstance(weights, dict) else weights
        shapes = {name: parameter.shape for name, parameter in source.named_parameters()}
        loaded = {name for name, parameter in self.named_parameters() if shapes.get(name) == parameter.shape}
        loaded.intersection_update(getattr(getattr(source, "model", None), "pretrained", shapes))
        self.model.pretrained = sorted(loaded.union(self.model.pretrained))
    return result


def _setup_model(original: Callable[..., Any], self: Any) -> Any:
    checkpoint = original(self)
    model, args = getattr(self.model, "student_model", self.model), self.args
    pretrained = vars(getattr(model, "model", model)).pop("pretrained", None)
    staged = any(getattr(args, name, None) is not None for name in OPTIONS)
    if staged and args.freeze is None:
        raise InputError("freeze_epochs and thawed_lr_factor need the layers to freeze, such as freeze=10.")
    if staged or (args.freeze and pretrained is not None):
        rows = args.freeze if isinstance(args.freeze, list) else range(args.freeze)
        asked = [
            name
            for name, _ in model.named_parameters()
            if name.startswith(tuple(f"model.{row}." for row in rows))
        ]
        if checkpoint and self.resume:
            saved = checkpoint.get("ema")
            pretrained = getattr(getattr(saved, "student_model", saved), "held_parameters", pretrained)
        model.held_parameters = pretrained  # Those that `freeze` may hold, kept for a resume. None is all.
        held = asked if pretrained is None else sorted(set(asked).intersection(pretrained))
        _stages[self] = Stages(args, model, held, len(asked) - len(held))
        self.add_callback("on_train_epoch_start", _stages[self].start_epoch)
        args.freeze = None  # Until the host is past its own freezing, which DDP could never undo.
    return checkpoint


def _build_optimizer(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    optimizer = original(self, *args, **kwargs)
    if stages := _stages.get(self):
        self.args.freeze = stages.freeze
        stages.slow_down(optimizer)
    return optimizer


class Stages:
    """Holds the pretrained parameters of the `freeze` layers still, then lets them learn more slowly."""

    def __init__(self, args: Any, model: Any, held: list[str], spared: int) -> None:
        self.freeze = args.freeze
        epochs, factor = (getattr(args, name, None) for name in OPTIONS)
        self._epochs = math.inf if epochs is None else require_number("freeze_epochs", epochs, 0, 10**6, True)
        self._factor = 1 if factor is None else require_number("thawed_lr_factor", factor, 0, 1)
        self._held = {name: model.get_parameter(name) for name in held if ".dfl" not in name}
        # The host keeps the statistics of a BatchNorm still if its name is listed.
        self._modules = {name.removesuffix(".weight") for name in self._held}
        if self.freeze:
            sys.modules["ultralytics.utils"].LOGGER.info(
                f"freeze: holding {len(self._held)} pretrained tensors"
                + ("" if epochs is None else f" for {epochs} epochs")
                + f". {spared} in those layers got no pretrained weights, and will train."
            )

    def slow_down(self, optimizer: Any) -> None:
        held = set(self._held.values())
        for group in list(optimizer.param_groups) if self._factor != 1 else ():
            if slow := [parameter for parameter in group["params"] if parameter in held]:
                group["params"] = [parameter for parameter in group["params"] if parameter not in held]
                # The host starts the warm-up of any group named "bias" at the full `warmup_bias_lr`.
                name = "thawed bias" if group["param_group"] == "bias" else group["param_group"]
                optimizer.add_param_group(
                    group | {"params": slow, "lr": group["lr"] * self._factor, "param_group": name}
                )

    def start_epoch(self, trainer: Any) -> None:
        frozen = bool(self.freeze) and trainer.epoch < self._epochs
        for parameter in self._held.values():
            parameter.requires_grad_(not frozen)
        others = [name for name in trainer.freeze_layer_names if name not in self._modules]
        trainer.freeze_layer_names = [*others, *self._modules] if frozen else others
