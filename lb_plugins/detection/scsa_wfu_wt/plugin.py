"""Registers YOLO11n-SCSA-WFU-WT."""

from pathlib import Path

from lb_plugins.plugins import Layer, hookimpl
from lb_plugins.plugins.files import detector_files

HERE = "lb_plugins.detection.scsa_wfu_wt"


@hookimpl
def lb_layers() -> dict[str, Layer]:
    return {
        "SCSA": Layer(f"{HERE}.scsa:SCSA"),
        "WTConv": Layer(f"{HERE}.wavelets:WTConv", sets_width=True),
        "WFU": Layer(f"{HERE}.wavelets:WFU"),
        "C3k2_SCSA": Layer(f"{HERE}.blocks:c3k2_scsa", extends="C3k2"),
        "C3k2_WT": Layer(f"{HERE}.blocks:c3k2_wt", extends="C3k2"),
        "C3k2_WT_SCSA": Layer(f"{HERE}.blocks:c3k2_wt_scsa", extends="C3k2"),
        "C2PSA_SCSA": Layer(f"{HERE}.blocks:c2psa_scsa", extends="C2PSA"),
    }


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return detector_files("yolo11n_")
