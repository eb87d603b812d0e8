"""`lb analyze` and `lb report`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lb_plugins
from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import Animals, Classes, Device, ImageSize, RunFolder, Tracker

if TYPE_CHECKING:
    from lb_plugins.runs.folder import Run

Pen = Annotated[Path | None, Option(help="A pen.yaml with the outline, zones, floor, names and rules.")]


def analyze(
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="One camera's videos, folders or patterns.")
    ],
    model: Annotated[
        str | None, Option(help="Ultralytics weights whose classes are behaviors, or a Hugging Face model.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new folder for the results. By default SOURCE-run.")] = None,
    animals: Animals = None,
    fps: Annotated[float, Option(help="Frames to analyze per second of video.")] = 5,
    pen: Pen = None,
    start: Annotated[
        str | None, Option(help="Of the first frame, as '2024-05-01 14:30'. By default from its name.")
    ] = None,
    timezone: Annotated[
        str | None, Option(help="Of the recorder's clock, such as Europe/Berlin or UTC+1.")
    ] = None,
    name_time: Annotated[
        str | None, Option(help="How names have their time, as %d.%m.%Y_%H%M; or none.")
    ] = None,
    from_: Annotated[
        str | None, Option("--from", help="Begin here: seconds, h:mm:ss, or a date and time.")
    ] = None,
    to: Annotated[str | None, Option(help="Stop here.")] = None,
    tracker: Tracker = "herdsort",
    reid: Annotated[Path | None, Option(help="ReID weights, to tell animals apart by their looks.")] = None,
    gallery: Annotated[Path | None, Option(help="A folder of example pictures per named animal.")] = None,
    recognizer: Annotated[
        Path | None, Option(help="A clip recognizer's checkpoint, from `mim train`.")
    ] = None,
    recognize: Annotated[
        str | None, Option(help="animals or view. By default what it was trained on.")
    ] = None,
    classes: Classes = None,
    smooth: Annotated[float, Option(help="Absorb interruptions under half these seconds.")] = 2,
    device: Device = None,
    imgsz: ImageSize = None,
    plain: Annotated[bool, Option("--plain", help="Detect in PyTorch, in every frame. Slower.")] = False,
    video: Annotated[bool, Option("--video", help="Also write annotated.mp4.")] = False,
) -> None:
    """Find who did what, when, in a recording. The same command resumes."""
    name = sources[0].resolve().name if sources[0].is_dir() else sources[0].stem
    out = out or Path(f"{re.sub(r'[*?]', '', name) or sources[0].resolve().parent.name}-run")
    with progress_bar() as progress:
        run = lb_plugins.analyze(
            sources, model=model, out=out, animals=animals, fps=fps, pen=pen, start=start, timezone=timezone,
            from_=from_, to=to, tracker=tracker, reid=reid, gallery=gallery, recognizer=recognizer,
            recognize=recognize, classes=classes, smooth=smooth, device=device, imgsz=imgsz, video=video,
            name_time=name_time, plain=plain, progress=progress,
        )  # fmt: skip
    _show(run)


def report(
    folder: RunFolder,
    pen: Pen = None,
    corrections: Annotated[Path | None, Option(help="A YAML file of swaps and names.")] = None,
    video: Annotated[
        bool | None, Option(help="Draw annotated.mp4. By default, if it is out of date.")
    ] = None,
) -> None:
    """Apply new zones, rules or corrections to a run, without analyzing again."""
    with progress_bar() as progress:
        run = lb_plugins.revise(folder, pen=pen, corrections=corrections, video=video, progress=progress)
    _show(run)


def _show(run: "Run") -> None:
    """The pen's budget, and that of each animal whose identity holds."""
    from lb_plugins.runs.folder import MOSTLY, REPORT

    own = [row for row in run.budget.to_dicts() if (row["identity_holds"] or 0) >= MOSTLY]
    rows = [
        (
            row.get("name") or row.get("animal", "all"),
            row["channel"],
            row["behavior"],
            f"{row['seconds']:9.1f}",
            f"{row['share']:6.1%}" if row["share"] else "",
        )
        for row in [*run.table("pen_budget.csv").to_dicts(), *own]
        if row["seconds"] and not (row["channel"].startswith("zone:") and row["behavior"] != "inside")
    ]
    print_table(["animal", "channel", "behavior", "  seconds", " share"], rows)
    print(f"\nOpen {run.folder / REPORT}")
