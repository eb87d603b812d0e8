"""`lb dataset`."""

from typer import Typer

from lb_plugins.cli.dataset.clips import clips
from lb_plugins.cli.dataset.labels import check, import_
from lb_plugins.cli.dataset.pictures import frames, prelabel
from lb_plugins.cli.dataset.reid import reid

dataset = Typer(no_args_is_help=True, help="Make training sets.", rich_markup_mode=None)
for command in (frames, prelabel, import_, check, clips, reid):
    dataset.command(command.__name__.rstrip("_"))(command)
