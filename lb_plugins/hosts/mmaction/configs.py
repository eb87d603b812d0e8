"""Finds configs by bare name, and carries their top-level settings to every place that needs them.

MMEngine copies a variable's value when it reads a file, so by itself an override would reach none of those.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.errors import require_number
from lb_plugins.hosts.patching import wrap

SHARED = {
    "ClipRecognizer": ("data_root", "frame_size", "clip_length", "clip_seconds"),
    "ClipDataset": ("data_root",),
    "ReadClip": ("frame_size", "clip_length", "clip_seconds"),
}
LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def patch(module: ModuleType) -> None:
    if module.__name__ == "mim.utils.utils":
        wrap(module, "recursively_find", ["root", "base_name"], _recursively_find)
    else:
        wrap(module, "Config.fromfile", ["filename"], _fromfile)
        wrap(module, "Config.merge_from_dict", ["self", "options"], _merge_from_dict)


def parts(config: Any) -> Iterator[Any]:
    """Every mapping in a config."""
    if isinstance(config, Mapping):
        yield config
    for inner in config.values() if isinstance(config, Mapping) else config:
        if isinstance(inner, Mapping | list | tuple):
            yield from parts(inner)


def _offered(name: str) -> str | None:
    from lb_plugins.plugins.registry import installed

    offer = installed().offers["model file"].get(name)
    return str(offer.spec) if offer else None


def _recursively_find(
    original: Callable[..., list[str]], root: str, base_name: str, **options: Any
) -> list[str]:
    return original(root, base_name, **options) or list(filter(None, [_offered(base_name)]))


def _fromfile(original: Callable[..., Any], filename: Any, *args: Any, **kwargs: Any) -> Any:
    config = original(
        filename if Path(filename).exists() else _offered(str(filename)) or filename, *args, **kwargs
    )
    if _is_ours(config):
        _spread(config, {})
    return config


def _merge_from_dict(
    original: Callable[..., Any], self: Any, options: Any, *args: Any, **kwargs: Any
) -> None:
    original(self, options, *args, **kwargs)
    if _is_ours(self):
        _spread(self, options)


def _is_ours(config: Any) -> bool:
    return isinstance(config.get("model"), Mapping) and config.model.get("type") == "ClipRecognizer"


def _spread(config: Any, typed: Mapping[str, Any]) -> None:
    """A loader's own `batch_size` wins over the shared one, unless that was `typed` later."""
    for name, least, most in ("frame_size", 32, 2048), ("clip_length", 1, 256), ("batch_size", 1, 4096):
        require_number(name, config.get(name), least, most, whole=True)
    if config.get("clip_seconds") is not None:
        require_number("clip_seconds", config.clip_seconds, 0.01, 3600)
    for part in parts(dict(config.items())):
        part.update({name: config.get(name) for name in SHARED.get(str(part.get("type")), ())})
    for part in parts(config.get("train_dataloader") or {}):
        if part.get("type") == "ReadClip":
            part["sampling"] = config.get("sampling", "segments")
    for name in filter(config.get, LOADERS):
        if "batch_size" not in config[name] or ("batch_size" in typed and f"{name}.batch_size" not in typed):
            config[name]["batch_size"] = config.batch_size
    if config.get("clips_per_update") and "optim_wrapper.accumulative_counts" not in typed:
        clips = require_number("clips_per_update", config.clips_per_update, 1, 65536, whole=True)
        config.optim_wrapper["accumulative_counts"] = max(
            1, round(clips / config.train_dataloader.batch_size)
        )
