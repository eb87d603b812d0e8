"""Enters the plugins' trackers and ReID networks in BoxMOT's registries, as each of those is imported."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.hosts.patching import report_unsupported, wrap
from lb_plugins.plugins.registry import Offer, installed

ADAPTERS = "lb_plugins.hosts.boxmot.adapter"


def patch(module: ModuleType) -> None:
    match module.__name__.removeprefix("boxmot."):
        case "trackers.config":
            wrap(module, "get_tracker_config_path", ["tracker_name"], _config_path)
        case "engine.tracker_config":
            wrap(module, "resolve_tracker_options", ["args"], _tracker_options)
        case "reid.training.presets":
            wrap(module, "build_training_namespace", ["payload"], _training_settings)
        case "reid.training.recipes.cnn_reid":
            wrap(module, "CNNReIDRecipe.build_optimizer", ["self", "trainer", "parameter_groups"], _optimizer)
        case name:
            try:
                (_add_trackers if name == "trackers.registry" else _add_backbones)(module)
            except (AttributeError, TypeError) as error:
                report_unsupported(module.__name__, f"registry as we know it ({error})")


def _add_trackers(registry: ModuleType) -> None:
    capabilities = registry.TrackerCapabilities(
        family=registry.TrackerFamily.BOX,
        geometry_kinds=frozenset({registry.GeometryKind.AABB}),
        accepts_embeddings=True,
        accepts_frame=True,
    )
    for name in installed().offers["tracker"]:
        if name not in registry.TRACKER_DEFINITIONS:
            path = registry.TRACKER_MAPPING[name] = f"{ADAPTERS}.{name}"
            # Classes are behaviors here, so `--per-class` must not split tracks.
            registry.TRACKER_DEFINITIONS[name] = registry.TrackerDefinition(
                name, path, capabilities, accepts_per_class=False
            )
            registry.TRACKER_CLASS_SPECS[path] = registry.TrackerSpec(name=name)


def _config_path(original: Callable[..., Path], tracker_name: str) -> Path:
    path = original(tracker_name)
    ours = not path.exists() and tracker_name in installed().offers["tracker"]
    return Path(__file__).with_name("settings.yaml") if ours else path


def _tracker_options(original: Callable[..., Any], args: Any, *rest: Any, **named: Any) -> Any:
    """`--reid` defaults to a download of person weights, so a plugin tracker uses it only if it was given."""
    options = original(args, *rest, **named)
    if getattr(args, "reid_explicit", False):
        from boxmot.trackers.registry import TRACKER_MAPPING

        if TRACKER_MAPPING.get(args.tracker, "").startswith(ADAPTERS):
            options["use_embeddings"] = True
    return options


def _add_backbones(registry: ModuleType) -> None:
    for name, offer in installed().offers["ReID backbone"].items():
        if name not in registry.BACKBONE_REGISTRY:
            size = offer.spec.image_size
            registry.register_backbone(name, family="cnn", default_recipe="cnn_reid", default_img_size=size)(
                _builder(offer)
            )


def _builder(offer: Offer) -> Callable[..., Any]:
    return lambda **arguments: offer.load()(**arguments)


def _training_settings(original: Callable[..., Any], payload: Any, *, explicit_keys: Any = None) -> Any:
    """A plugin network's own recipe stands in for BoxMOT's defaults, which suit transformers."""
    offer = installed().offers["ReID backbone"].get(payload.get("model"))
    if offer and offer.spec.recipe and not payload.get("cfg") and not payload.get("recipe"):
        payload = {**payload, "cfg": offer.spec.recipe}
    settings = original(payload, explicit_keys=explicit_keys)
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


def _optimizer(original: Callable[..., Any], self: Any, trainer: Any, parameter_groups: Any) -> Any:
    offer = installed().offers["ReID backbone"].get(trainer.model_name)
    if not offer or offer.spec.sgd_momentum is None:
        return original(self, trainer, parameter_groups)
    self.optimizer_name = "SGD"
    sgd = sys.modules["torch"].optim.SGD
    return sgd(parameter_groups, trainer.lr, offer.spec.sgd_momentum, weight_decay=trainer.weight_decay)
