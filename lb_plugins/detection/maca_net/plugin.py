"""Registers MACA-Net."""

from pathlib import Path

from lb_plugins.plugins import Layer, hookimpl
from lb_plugins.plugins.files import detector_files


@hookimpl
def lb_layers() -> dict[str, Layer]:
    return {
        "MGLE": Layer("lb_plugins.detection.maca_net.mgle:MGLE"),
        "CFPT": Layer("lb_plugins.detection.maca_net.cfpt:CFPT", sets_width=True),
        "PyramidLevel": Layer("lb_plugins.detection.layers:PyramidLevel"),
    }


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return detector_files("maca_net")
