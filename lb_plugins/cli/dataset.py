"""`lb dataset`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.labels import check, import_
from lb_plugins.cli.pictures import frames, prelabel

dataset = Typer(no_args_is_help=True, help="Make training sets.", rich_markup_mode=None)
dataset.command()(frames)
dataset.command()(prelabel)
dataset.command("import")(import_)
dataset.command()(check)


@dataset.command()
def reid(
    source: Annotated[Path, Argument(help="A folder with one folder per animal, a run folder, or a video.")],
    out: Annotated[Path, Option(help="A new folder for the dataset.")],
    labels: Annotated[Path | None, Option(help="The video's MOT ground truth or DarkLabel file.")] = None,
    columns: Annotated[str | None, Option(help="DarkLabel's columns, such as fn,id,x1,y1,w,h.")] = None,
    hold_out: Annotated[int | None, Option(help="Animals to keep for validation.")] = None,
    per_animal: Annotated[int, Option(help="The most pictures to take of each animal.")] = 100,
) -> None:
    """Write a Market-1501 dataset for `boxmot train-reid`."""
    with progress_bar():
        from lb_plugins.datasets.reid import write_reid_dataset

        table = write_reid_dataset(
            source, out, labels, columns.split(",") if columns else None, hold_out, per_animal
        )
    print_table(table.columns, table.rows())
    if ((table["train"] > 0) & (table["query"] > 0)).any():
        print(
            "\nValidation is on later pictures of the same animals, so its scores say nothing about others."
        )


@dataset.command()
def clips(
    sources: Annotated[list[Path], Argument(help="A folder with one folder per class; or videos or runs.")],
    out: Annotated[Path, Option(help="A new folder for the dataset.")] = Path("data/clips"),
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
            sources, out, labels, seconds=seconds, priority=priority.split(",") if priority else (),
            per_class=per_class, val=val, subject=subject, progress=progress,
        )  # fmt: skip
    print_table(counts.columns, counts.rows())
    print("", *notes, sep="\n")
