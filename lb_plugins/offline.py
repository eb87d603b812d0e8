"""Keeps the hosts off the network in our processes, without touching the user's saved settings."""

import os
import sys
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
