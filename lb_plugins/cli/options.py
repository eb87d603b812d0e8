"""Options that several commands have."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RunFolder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
DatasetFolder = Annotated[Path, Option(help="A new folder for the dataset.")]
Animals = Annotated[int | None, Option(help="How many the pen holds. Estimated when left out.")]
Tracker = Annotated[str, Option(help="A name from `lb plugins`, or one of BoxMOT's.")]
Classes = Annotated[str | None, Option(help="Use only these classes, separated by commas.")]
Device = Annotated[str | None, Option(help="Such as cpu, or 0 for the first GPU.")]
ImageSize = Annotated[int | None, Option(help="Image size. By default the one trained at.")]


def comma_list(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []
