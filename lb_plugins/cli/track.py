"""`lb track`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import Animals, Tracker
from lb_plugins.errors import InputError


def track(
    detections: Annotated[Path, Argument(help="MOT detections: frame,id,left,top,width,height,score.")],
    fps: Annotated[float, Option(help="Frames per second, as that file counts frames.")],
    out: Annotated[Path, Option(help="The MOT result file to write.")],
    animals: Animals = None,
    tracker: Tracker = "herdsort",
    online: Annotated[bool, Option("--online", help="Leave hindsight out.")] = False,
    settings: Annotated[list[str] | None, Option("--set", help="A tracker setting, as NAME=VALUE.")] = None,
) -> None:
    """Give identities to the boxes in a detection file."""
    options = dict(map(_setting, settings or []))
    with progress_bar() as progress:
        from lb_plugins.analysis.track_file import track_file

        result = track_file(detections, out, fps, animals, tracker, online, options, progress)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    print(f"Wrote {out}: {result.identities} identities over {result.frames} frames.")
    if result.doubts:
        print("\nDoubtful moments:")
        rows = (
            (round(d.time_s * fps) + 1, d.animal, d.other or "", f"{d.probability:.0%}")
            for d in result.doubts
        )
        print_table(["frame", "animal", "other", "chance of a swap"], rows)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
