"""`lb analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lb_plugins
from lb_plugins.cli.console import print_table, progress_bar


def analyze(
    sources: Annotated[list[Path], Argument(metavar="VIDEO", help="A video file of one pen.")],
    model: Annotated[Path, Option(help="Trained Ultralytics weights whose classes are behaviors.")],
    out: Annotated[Path | None, Option(help="A new folder for the results. By default VIDEO-run.")] = None,
    animals: Annotated[int | None, Option(help="How many the pen holds. Estimated when left out.")] = None,
    fps: Annotated[float, Option(help="Frames to analyze per second of video.")] = 5,
    tracker: Annotated[str, Option(help="A name from `lb plugins`, or one of BoxMOT's.")] = "herdsort",
    reid: Annotated[Path | None, Option(help="ReID weights, to tell animals apart by their looks.")] = None,
    gallery: Annotated[Path | None, Option(help="A folder of example pictures per named animal.")] = None,
    classes: Annotated[str | None, Option(help="Use only these classes, separated by commas.")] = None,
    smooth: Annotated[float, Option(help="Absorb interruptions under half these seconds.")] = 2,
    device: Annotated[str | None, Option(help="Such as cpu, or 0 for the first GPU.")] = None,
    imgsz: Annotated[int | None, Option(help="Image size. By default the one trained at.")] = None,
    video: Annotated[bool, Option("--video", help="Also write annotated.mp4.")] = False,
) -> None:
    """Find who did what, when, in a video."""
    with progress_bar() as progress:
        run = lb_plugins.analyze(
            sources, model=model, out=out or Path(f"{sources[0].stem}-run"), animals=animals, fps=fps,
            tracker=tracker, classes=classes, smooth=smooth, device=device, imgsz=imgsz, video=video,
            reid=reid, gallery=gallery, progress=progress,
        )  # fmt: skip
    rows = [
        (name or animal, behavior, f"{seconds:9.1f}", f"{share:6.1%}" if share else "")
        for animal, _, behavior, seconds, share, *_, name in run.budget.rows()
        if seconds
    ]
    print_table(["animal", "behavior", "  seconds", " share"], rows)
    print(f"\nOpen {run.folder / 'report.html'}")
