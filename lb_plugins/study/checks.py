"""Finds a study's mistakes before any pen starts, and not hours later when that pen's turn comes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from inspect import signature
from pathlib import Path
from typing import Any

from lb_plugins.analysis.pipeline import analyze
from lb_plugins.analysis.settings import Settings, parsed
from lb_plugins.errors import InputError
from lb_plugins.formats.pen import Pen
from lb_plugins.formats.settings_file import read_settings
from lb_plugins.formats.study import PATHS
from lb_plugins.times import date_time, time_zone
from lb_plugins.video.sources import find_videos

_SETTINGS = ("animals", "fps", "tracker", "classes", "smooth", "device", "imgsz", "recognize", "plain")


def require_pens(path: Path, pens: Mapping[str, dict[str, Any]]) -> None:
    """All that can be checked without opening a video or a model."""
    defaults = {name: parameter.default for name, parameter in signature(analyze).parameters.items()}
    readers: dict[str, Callable[[str], Any]] = {"timezone": cache(time_zone), "start": date_time}
    read_pen = cache(partial(read_settings, model=Pen))
    first_with: dict[str, str] = {}
    for name, options in pens.items():
        where = f"pens.{name}.sources"
        try:
            find_videos([Path(source) for source in options["sources"]])
            if (twin := first_with.setdefault(repr(sorted(options.items())), name)) != name:
                raise InputError(f"these and all options are those of {twin}, which would count twice.")
            where = f"pens.{name}"
            Settings(*((defaults | options)[key] for key in _SETTINGS))
            for key in options.keys() & readers:
                parsed(key, readers[key], options[key])
            for key in options.keys() & PATHS:
                if (file := Path(options[key])).is_absolute() and not file.exists():  # Else it is on the hub.
                    raise InputError(f"{key}: {file} does not exist. Paths start from {path.name}'s folder.")
                if key == "pen" and file.suffix.lower() != ".json":
                    read_pen(file)
        except InputError as error:
            raise InputError(f"{path}: {where}: {error}") from error
