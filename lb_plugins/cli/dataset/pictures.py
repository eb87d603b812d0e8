"""`lb dataset frames` and `lb dataset prelabel`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import Classes, Device, ImageSize, comma_list


def frames(
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="Videos, folders, patterns or runs, of any cameras.")
    ],
    out: Annotated[Path, Option(help="A new folder for the pictures.")],
    count: Annotated[int, Option(help="The most frames to pick.")] = 200,
) -> None:
    """Pick the frames that are most worth labelling."""
    with progress_bar() as progress:
        from lb_plugins.datasets.frames import write_frames

        table, looked_at, problems = write_frames(sources, out, count, progress)
    _left_out(problems)
    short = " The rest are near copies of these." * (len(table) < min(count, looked_at))
    print(f"Picked {len(table)} of the {looked_at} frames looked at, into {out}.{short}")


def prelabel(
    folder: Annotated[Path, Argument(help="A folder of pictures. The labels are written into it.")],
    model: Annotated[
        str, Option(help="Ultralytics weights, or a Hugging Face model such as facebook/detr-resnet-50.")
    ],
    classes: Classes = None,
    format: Annotated[str, Option(help="labelme or cvat.")] = "labelme",
    confidence: Annotated[float, Option(help="The least score of a box.")] = 0.5,
    device: Device = None,
    imgsz: ImageSize = None,
) -> None:
    """Propose boxes to correct in Labelme or CVAT. Labels that exist are kept."""
    with progress_bar() as progress:
        from lb_plugins.datasets.prelabel import prelabel

        pictures, kept, problems = prelabel(
            folder, model, classes=comma_list(classes),
            format=format, confidence=confidence, device=device, imgsz=imgsz, progress=progress,
        )  # fmt: skip
    _left_out(problems)
    if counts := Counter(box.label for picture in pictures for box in picture.boxes):
        print_table(["class", "boxes"], counts.most_common())
        print()
    empty = sum(not picture.boxes for picture in pictures)
    print(f"Pictures model-labelled: {len(pictures)} ({empty} with no box). Labelled already: {kept}.")


def _left_out(problems: list[str]) -> None:
    for problem in problems:
        print(f"Left out: {problem}", file=sys.stderr)
