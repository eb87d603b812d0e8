"""`lb export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lb_plugins.cli.console import progress_bar
from lb_plugins.cli.options import RunFolder


def export(
    folder: RunFolder,
    kind: Annotated[str, Option("--format", help="boris, mot, movement or xlsx.")],
    out: Annotated[Path | None, Option(help="A file or folder. By default, DIR/export.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
    analyzed_only: Annotated[
        bool, Option("--analyzed-only", help="MOT: no boxes for the frames that --fps skipped.")
    ] = False,
) -> None:
    """Write a run for BORIS, MOT tools, movement or Excel."""
    from lb_plugins.exchange.export import export as export_run
    from lb_plugins.runs.folder import Run

    with progress_bar() as progress:
        written = export_run(Run(folder), kind, out, overwrite, analyzed_only, progress)
    for path, note in written:
        print(f"Wrote {path}. {note}")
