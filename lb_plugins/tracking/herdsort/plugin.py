"""Registers herdsort."""

from pathlib import Path

from lb_plugins.plugins import hookimpl
from lb_plugins.plugins.files import shipped


@hookimpl
def lb_trackers() -> dict[str, str]:
    return {"herdsort": "lb_plugins.tracking.herdsort.online:HerdSort"}


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return shipped("model_yamls/trackers", "herdsort.yaml")
