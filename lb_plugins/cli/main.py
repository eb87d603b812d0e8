"""The `lb` command. Each subcommand imports its library when it runs, so that `lb --help` is quick."""

import os
import sys
from typing import Annotated

import typer

from lb_plugins import __version__
from lb_plugins.cli.agree import agree
from lb_plugins.cli.analyze import analyze, report
from lb_plugins.cli.dataset import dataset
from lb_plugins.cli.demo import demo
from lb_plugins.cli.explain import explain
from lb_plugins.cli.export import export
from lb_plugins.cli.plugins import plugins
from lb_plugins.cli.study import study
from lb_plugins.cli.track import track
from lb_plugins.errors import InputError
from lb_plugins.offline import SWITCHES

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (demo, analyze, study, report, agree, export, track, explain, plugins):
    app.command()(command)
app.add_typer(dataset, name="dataset")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"lb-plugins {__version__}")
        raise typer.Exit


@app.callback()
def lb(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Livestock behavior from video: who did what, when."""


def main() -> None:
    os.environ.update(SWITCHES)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
