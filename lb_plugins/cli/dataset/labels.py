"""`lb dataset import` and `lb dataset check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.cli.options import DatasetFolder, Device


def import_(
    sources: Annotated[list[Path], Argument(help="Folders of pictures and labels, or single label files.")],
    out: DatasetFolder,
    val: Annotated[float | None, Option(help="The share to validate on. By default 0.2.")] = None,
    test: Annotated[float | None, Option(help="The share to keep for a final test.")] = None,
    keep_split: Annotated[
        bool, Option("--keep-split", help="Keep the sources' split even if it leaks.")
    ] = False,
    rename: Annotated[list[str] | None, Option(help="OLD=NEW, for a class. May be repeated.")] = None,
    attribute: Annotated[str | None, Option(help="The CVAT attribute that holds the class.")] = None,
    unlabelled_are_empty: Annotated[
        bool, Option("--unlabelled-are-empty", help="Pictures with no label file show no animals.")
    ] = False,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Leave out, and list, files that cannot be used.")
    ] = False,
    balance: Annotated[
        bool, Option("--balance", help="Add altered copies of rare classes to train.")
    ] = False,
) -> None:
    """Write a YOLO dataset from Labelme, VOC, CVAT, COCO or YOLO labels."""
    with progress_bar() as progress:
        from lb_plugins.datasets.importing import import_dataset

        counts, notes, _ = import_dataset(
            sources, out, val=val, test=test, keep_split=keep_split, renames=rename or (),
            attribute=attribute, unlabelled_are_empty=unlabelled_are_empty, skip_bad=skip_bad,
            balance=balance, progress=progress,
        )  # fmt: skip
    print_table(counts.columns, counts.rows())
    print("", *notes, "", f"Wrote {out / 'data.yaml'}", sep="\n")


def check(
    dataset: Annotated[Path, Argument(help="A data.yaml or its folder, or anything that can be imported.")],
    model: Annotated[Path | None, Option(help="Trained weights to score on each subset.")] = None,
    out: Annotated[
        Path | None, Option(help="A new folder for the results. By default check, check2…")
    ] = None,
    device: Device = None,
) -> None:
    """Find what would spoil training or flatter a score. Exits with 1 if there is a fault."""
    with progress_bar() as progress:
        from lb_plugins.datasets.checking import check_dataset

        checked = check_dataset(dataset, out, model, device, progress)
    print_table(checked.counts.columns, checked.counts.rows())
    if checked.notes:
        print("", *checked.notes, sep="\n")
    if checked.scores is not None:
        print()
        rows = [["-" if cell is None else cell for cell in row] for row in checked.scores.rows()]
        print_table(checked.scores.columns, rows)
    print(
        f"\nFaults: {checked.faults or 'none'}. The contact sheet and all findings are in {checked.folder}."
    )
    raise Exit(1 if checked.faults else 0)
