"""Carries a config's top-level settings to every place that needs them.

MMEngine copies a variable's value when it reads a file, so by itself an override would reach none of those.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lb_plugins.errors import InputError, require_number

CLIP_SETTINGS = ("frame_size", "clip_length", "clip_seconds")
SHARED = {
    "ClipRecognizer": ("data_root", *CLIP_SETTINGS),
    "ClipDataset": ("data_root",),
    "ReadClip": CLIP_SETTINGS,
}
LIMITS = {
    "frame_size": (32, 2048),
    "clip_length": (1, 256),
    "batch_size": (1, 4096),
    "clips_per_update": (1, 65536),
}
LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
# Tells our copies from a part's own values, also in the config that a run saves.
CARRIED = "carried_settings"


def override(config: Any, settings: Mapping[str, Any]) -> None:
    """Change top-level settings of a `Config`, or of the plain `ConfigDict` that an inferencer makes."""
    _take_back(config)
    for name, value in settings.items():
        config[name] = value
    _carry(config)


def merge_from_dict(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> None:
    _take_back(self)
    original(self, *args, **kwargs)
    _carry(self)


def _take_back(config: Any) -> None:
    if carried := config.get(CARRIED):
        for part, name in _places(config):
            if name in part and part[name] == carried.get(name):
                del part[name]


def _carry(config: Any) -> None:
    """A part's own value wins, unless all parts must agree on it."""
    if not (isinstance(config.get("model"), Mapping) and config.model.get("type") == "ClipRecognizer"):
        return
    config[CARRIED] = values = _settings(config)
    for part, name in _places(config):
        if part.setdefault(name, values[name]) != values[name] and name in CLIP_SETTINGS:
            raise InputError(
                f"{part['type']} has {name}={part[name]}, and the config {values[name]}. "
                f"Set it only at the top level: --cfg-options {name}={part[name]}"
            )


def _settings(config: Any) -> dict[str, Any]:
    values = {name: require_number(name, config.get(name), *LIMITS[name], whole=True) for name in LIMITS}
    clips, seconds = values.pop("clips_per_update"), config.get("clip_seconds")
    batch = (config.get("train_dataloader") or {}).get("batch_size", values["batch_size"])
    batch = require_number("batch_size", batch, *LIMITS["batch_size"], whole=True)
    return values | {
        "data_root": str(config.get("data_root")),
        "clip_seconds": None if seconds is None else require_number("clip_seconds", seconds, 0.01, 3600),
        "sampling": config.get("sampling", "segments"),
        "accumulative_counts": max(1, round(clips / batch / int(os.environ.get("WORLD_SIZE", 1)))),
    }


def _places(config: Any) -> list[tuple[Any, str]]:
    """Each part of a config, with a setting that it needs."""
    training = _parts(config.get("train_dataloader") or {})
    return [
        *((part, name) for part in _parts(dict(config.items())) for name in SHARED.get(_type(part), ())),
        *((part, "sampling") for part in training if _type(part) == "ReadClip"),
        *((config[name], "batch_size") for name in LOADERS if config.get(name)),
        (config.get("optim_wrapper") or {}, "accumulative_counts"),
    ]


def _parts(config: Any) -> Iterator[Any]:
    if isinstance(config, Mapping):
        yield config
    for inner in config.values() if isinstance(config, Mapping) else config:
        if isinstance(inner, Mapping | list | tuple):
            yield from _parts(inner)


def _type(part: Any) -> str:
    return str(part.get("type"))
