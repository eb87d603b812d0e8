"""Registers S_T_Mamba, and its comparisons S_Mamba and S_ConvNeXt."""

from pathlib import Path

from lb_plugins.plugins import RecognizerPart, hookimpl
from lb_plugins.plugins.files import shipped


@hookimpl
def lb_recognizer_parts() -> dict[str, RecognizerPart]:
    return {"TreeMamba": RecognizerPart("lb_plugins.recognition.st_mamba.network:TreeMamba")}


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return shipped("mm_configs", "st_mamba_config.py", "s_mamba_config.py", "s_convnext_config.py")
