"""`lb study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lb_plugins.cli.console import print_table, progress_bar
from lb_plugins.errors import InputError


def study(
    file: Annotated[Path, Argument(help="A YAML file of pens, each with the options of `lb analyze`.")],
    out: Annotated[Path, Option(help="A new folder for the results.")],
    ray: Annotated[str | None, Option(help="The address of a Ray cluster, or auto.")] = None,
    cores: Annotated[int | None, Option(help="For each pen. By default an even share, or 2 on Ray.")] = None,
    gpus: Annotated[float, Option(help="On Ray, each pen's share of a GPU.")] = 0,
) -> None:
    """Analyze many pens in parallel, and combine their tables. The same command resumes."""
    with progress_bar() as progress:
        from lb_plugins.study.run import run_study

        pens = run_study(file, out, ray, cores, gpus, progress)
    rows = pens.select("pen", "animals", "observed_s", "warnings", "error").rows()
    print_table(
        ["pen", "animals", "seconds", ""],
        ((pen, "", "", f"FAILED: {error}") if error else (pen, *rest) for pen, *rest, error in rows),
    )
    print(f"\nThe combined tables are in {out}")
    if failed := [row[0] for row in rows if row[-1]]:
        raise InputError(f"The tables lack {', '.join(failed)}. Put that right, and repeat the command.")
