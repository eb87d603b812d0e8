"""`lb dataset clips`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import DatasetFolder, comma_list


def clips(
    sources: Annotated[list[Path], Argument(help="A folder with one folder per class; or videos or runs.")],
    out: DatasetFolder = Path("data/clips"),
    labels: Annotated[Path | None, Option(help="A table of video, behavior, start, end, and animal.")] = None,
    seconds: Annotated[float | None, Option(help="The length of the clips to cut. By default 2.")] = None,
    priority: Annotated[
        str | None, Option(help="Which behaviors win an overlap, separated by commas.")
    ] = None,
    per_class: Annotated[int, Option(help="The most clips to take of each class.")] = 2000,
    val: Annotated[float, Option(help="The share to validate on.")] = 0.2,
    subject: Annotated[str | None, Option(help="What a folder's clips show: animals or view.")] = None,
) -> None:
    """Write a clip dataset for `mim train mmaction`."""
    with progress_bar() as progress:
        from lb_plugins.datasets.clips import write_clip_dataset

        counts, notes = write_clip_dataset(
            sources, out, labels, seconds=seconds, priority=comma_list(priority),
            per_class=per_class, val=val, subject=subject, progress=progress,
        )  # fmt: skip
    print_table(counts.columns, counts.rows())
    print("", *notes, sep="\n")
