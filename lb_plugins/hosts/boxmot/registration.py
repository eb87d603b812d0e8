"""Enters the plugins' trackers and ReID networks in BoxMOT's registries, as each of those is imported."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.hosts.boxmot.reid_training import optimizer_for, settings_for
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
            wrap(module, "build_training_namespace", ["payload"], settings_for)
        case "reid.training.recipes.cnn_reid":
            wrap(
                module,
                "CNNReIDRecipe.build_optimizer",
                ["self", "trainer", "parameter_groups"],
                optimizer_for,
            )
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
