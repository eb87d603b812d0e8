"""Keeps the hosts off the network and out of our output, without touching the user's saved settings."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

SWITCHES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}


def go_offline() -> None:
    """Switch off Ultralytics' analytics, update check, auto-install and font download for this process."""
    os.environ.update(SWITCHES)
    import ultralytics.data.utils
    import ultralytics.utils.events

    # The variables are read at import, which a calling program may have done already.
    for name in ("ultralytics.utils", "ultralytics.utils.checks"):
        module: Any = sys.modules[name]
        module.ONLINE = module.AUTOINSTALL = False
    ultralytics.utils.events.events.enabled = False
    ultralytics.data.utils.check_font = lambda font: None


def import_openvino() -> Any:
    """It reports its own import, unless its telemetry package cannot be found."""
    hidden = sys.modules.setdefault("openvino_telemetry", None) is None  # type: ignore[arg-type]
    try:
        return import_module("openvino")
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]


@contextmanager
def paths_as_given() -> Iterator[None]:
    """Ultralytics drops apostrophes from a path and renames `yolov5n.pt`, then downloads the result."""
    from unittest.mock import patch

    with patch("ultralytics.utils.downloads.attempt_download_asset", lambda file, *args, **kwargs: str(file)):
        yield


@contextmanager
def quiet(host: str) -> Iterator[None]:
    """The hosts log to standard output, which is for our results."""
    logger = logging.getLogger(host)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
