"""Registers YOLOv8n_BiF_DSC."""

from pathlib import Path

from lb_plugins.plugins import Layer, hookimpl
from lb_plugins.plugins.files import detector_files

HERE = "lb_plugins.detection.bif_dsc"


@hookimpl
def lb_layers() -> dict[str, Layer]:
    return {
        "DSConv": Layer(f"{HERE}.snake:DSConv", sets_width=True),
        "BiFormer": Layer(f"{HERE}.biformer:BiFormer"),
        "C2f_DSC": Layer(f"{HERE}.snake:c2f_dsc", extends="C2f"),
        "SPPF_BiFormer": Layer(f"{HERE}.biformer:sppf_biformer", extends="SPPF"),
    }


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return detector_files("yolov8n_")
