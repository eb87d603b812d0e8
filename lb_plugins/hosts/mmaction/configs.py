"""Finds the plugins' configs by bare name."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from lb_plugins.hosts.mmaction.settings import merge_from_dict, override
from lb_plugins.hosts.patching import wrap


def patch(module: ModuleType) -> None:
    if module.__name__ == "mim.utils.utils":
        wrap(module, "recursively_find", ["root", "base_name"], _recursively_find)
    else:
        wrap(module, "Config.fromfile", ["filename"], _fromfile)
        wrap(module, "Config._get_cfg_path", ["cfg_path", "filename"], _get_cfg_path)
        wrap(module, "Config.merge_from_dict", ["self", "options"], merge_from_dict)


def _offered(name: str) -> str | None:
    """The path of a plugin's config."""
    from lb_plugins.plugins.registry import installed

    offer = installed().offers["model file"].get(name)
    return str(offer.spec) if offer else None


def _recursively_find(
    original: Callable[..., list[str]], root: str, base_name: str, **options: Any
) -> list[str]:
    return original(root, base_name, **options) or list(filter(None, [_offered(base_name)]))


def _get_cfg_path(original: Callable[..., Any], cfg_path: str, filename: str) -> tuple[str, str | None]:
    """Finds an entry of `_base_`. A config may have the name of the one that it builds on."""
    path, scope = original(cfg_path, filename)
    beside = Path(path).exists() and not Path(path).samefile(filename)
    return path if beside else _offered(cfg_path) or path, scope


def _fromfile(original: Callable[..., Any], filename: Any, *args: Any, **kwargs: Any) -> Any:
    config = original(
        filename if Path(filename).exists() else _offered(str(filename)) or filename, *args, **kwargs
    )
    override(config, {})
    return config


def load_named_model(original: Callable[..., Any], self: Any, model: str) -> Any:
    """An inferencer looks a name that is no file up in the model zoo."""
    from mmengine import Config

    return (Config.fromfile(model), None) if _offered(model) else original(self, model)
