"""The study file: pens, each with the options of `lb analyze`."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from lb_plugins.errors import InputError
from lb_plugins.formats.hub_names import is_hub_name
from lb_plugins.formats.settings_file import Name, Number, Section, read_settings

MOST_PENS = 10_000
PATHS = ("model", "pen", "reid", "gallery", "recognizer")
Several = Annotated[list[str], BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed)]


class Options(Section):
    """What is left out has the default of `analyze`. `labels` become columns of the combined tables."""

    model: str | None = None
    animals: int | None = None
    fps: Number | None = None
    pen: str | None = None
    start: str | None = None
    timezone: str | None = None
    name_time: str | None = None
    from_: str | None = Field(default=None, alias="from")
    to: str | None = None
    tracker: str | None = None
    reid: str | None = None
    gallery: str | None = None
    recognizer: str | None = None
    recognize: str | None = None
    classes: list[str] | str | None = None
    smooth: Number | None = None
    device: str | None = None
    imgsz: int | None = None
    plain: bool | None = None
    video: bool | None = None
    labels: dict[Name, str] = Field(default={})


class StudyPen(Options):
    sources: Several = Field(min_length=1)


class Study(Options):
    """Options at the top hold for every pen that does not have its own."""

    pens: dict[Name, StudyPen] = Field(min_length=1, max_length=MOST_PENS)


def read_study(path: Path) -> dict[str, dict[str, Any]]:
    """Each pen's `labels` and arguments of `analyze`, with paths taken from the file's folder."""
    study, folder, pens = read_settings(path, Study), path.absolute().parent, dict[str, dict[str, Any]]()

    def whole(typed: str) -> Path:
        return folder / Path(typed.replace("\\", "/")).expanduser()

    names = Counter(map(str.casefold, study.pens))
    for name, pen in study.pens.items():
        if re.search(r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$', name) or names[name.casefold()] > 1:
            raise InputError(f"{path}: pens.{name}: the name must do for a folder of its own on any system.")
        shared, own = (
            part.model_dump(by_alias=False, exclude_none=True, exclude={"pens"}) for part in (study, pen)
        )
        options: dict[str, Any] = shared | own | {"labels": study.labels | pen.labels}
        for key in options.keys() & PATHS:
            place = whole(options[key])
            if not (key == "model" and is_hub_name(options[key], place)):
                options[key] = str(place)
        pens[name] = options | {"sources": [str(whole(source)) for source in pen.sources]}
    return pens
