"""The entry point. It names code by import path, so that listing plugins does not import torch."""

from pathlib import Path

from lb_plugins.plugins import Layer, hookimpl


@hookimpl
def lb_layers() -> dict[str, Layer]:
    return {"GatedConv": Layer("my_plugin.layer:GatedConv", sets_width=True)}


@hookimpl
def lb_trackers() -> dict[str, str]:
    return {"nearest": "my_plugin.tracker:Nearest"}


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return {path.name: path for path in Path(__file__).parent.glob("*.yaml")}
