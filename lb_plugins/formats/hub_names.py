"""Tells a model on the Hugging Face hub from a path."""

import os
import re
from pathlib import Path

_HUB_NAME = re.compile(r"[a-z0-9][\w-]*/[a-z0-9](?:[\w-]|\.(?=\d))*", re.I | re.A)  # A dot only as in v1.5.
_OURS = re.compile(r"(runs|weights|models)/.*|.*/(best|last)|.*_model", re.I)  # Also Ultralytics' exports.


def is_hub_name(typed: str, as_path: Path) -> bool:
    """OWNER/NAME, with nothing about it that suggests a path."""
    return bool(
        _HUB_NAME.fullmatch(typed) and not _OURS.fullmatch(typed) and not os.path.lexists(as_path.parent)
    )
