"""`lb dataset reid`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import DatasetFolder, comma_list


def reid(
    source: Annotated[Path, Argument(help="A folder with one folder per animal, a run folder, or a video.")],
    out: DatasetFolder,
    labels: Annotated[Path | None, Option(help="The video's MOT ground truth or DarkLabel file.")] = None,
    columns: Annotated[str | None, Option(help="DarkLabel's columns, such as fn,id,x1,y1,w,h.")] = None,
    hold_out: Annotated[int | None, Option(help="Animals to keep for validation.")] = None,
    per_animal: Annotated[int, Option(help="The most pictures to take of each animal.")] = 100,
) -> None:
    """Write a Market-1501 dataset for `boxmot train-reid`."""
    with progress_bar() as progress:
        from lb_plugins.datasets.reid import write_reid_dataset

        table = write_reid_dataset(source, out, labels, comma_list(columns), hold_out, per_animal, progress)
    print_table(table.columns, table.rows())
    if ((table["train"] > 0) & (table["query"] > 0)).any():
        print(
            "\nValidation is on later pictures of the same animals, so its scores say nothing about others."
        )
