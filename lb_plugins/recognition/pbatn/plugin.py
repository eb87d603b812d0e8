"""Registers PBATn, and its comparisons PBAn and TSN."""

from pathlib import Path

from lb_plugins.plugins import RecognizerPart, hookimpl
from lb_plugins.plugins.files import shipped


@hookimpl
def lb_recognizer_parts() -> dict[str, RecognizerPart]:
    return {"PBATn": RecognizerPart("lb_plugins.recognition.pbatn.network:PBATn")}


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return shipped("mm_configs", "pbatn_config.py", "pban_config.py", "tsn_config.py")
