"""A clip dataset as MMAction2 lists it: `classes.txt`, and `train.txt` and `val.txt` of paths and numbers."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lb_plugins.errors import InputError
from lb_plugins.formats.files import read_text

CLASSES, SUBJECT = "classes.txt", "subject.txt"


def read_classes(folder: Path) -> list[str]:
    """One name a line, numbered from 0."""
    path, lines = folder / CLASSES, _lines(folder / CLASSES)
    names = [name for _, name in lines]
    if len(names) < 2 or lines[-1][0] != len(names):
        raise InputError(f"{path} must name two or more classes, one a line, with no empty line between.")
    if twice := [name for name in names if [other.casefold() for other in names].count(name.casefold()) > 1]:
        raise InputError(f"{path} has the class {twice[0]!r} twice.")
    if "unobserved" in names:
        raise InputError(f"{path} has a class named 'unobserved', which is reserved. Rename it.")
    return names


def read_clips(folder: Path, listing: str) -> list[tuple[Path, str]]:
    """Each clip with the name of its class."""
    classes, clips = read_classes(folder), []
    for number, line in _lines(folder / listing):
        where, (*name, label) = f"{folder / listing}, line {number}", line.rsplit(None, 1)
        if not (name and label.isdecimal() and int(label) < len(classes)):
            raise InputError(
                f"{where}: expected a path and a class from 0 to {len(classes) - 1}, not {line!r}."
            )
        path = folder / name[0].strip('"').replace("\\", "/")
        if not path.is_file():
            raise InputError(f"{where}: {path} does not exist. Paths start from {folder}.")
        clips.append((path, classes[int(label)]))
    if not clips:
        raise InputError(f"{folder / listing} lists no clips.")
    return clips


def read_subject(folder: Path) -> str | None:
    """Whether the clips show single "animals" or the whole "view", if the dataset says."""
    words = [word.lower() for _, word in _lines(folder / SUBJECT)] if (folder / SUBJECT).exists() else [None]
    if words not in (["animals"], ["view"], [None]):
        raise InputError(f"{folder / SUBJECT} must hold one word, animals or view.")
    return words[0]


def write_lists(
    folder: Path, classes: Sequence[str], clips: Iterable[tuple[str, str, str]], subject: str | None
) -> None:
    """`clips` are the split, the path within the folder, and the class."""
    files = {CLASSES: list(classes), "train.txt": [], "val.txt": []} | (
        {SUBJECT: [subject]} if subject else {}
    )
    for split, path, name in clips:
        files[f"{split}.txt"].append(f"{path} {classes.index(name)}")
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _lines(path: Path) -> list[tuple[int, str]]:
    if not path.is_file():
        raise InputError(
            f"{path} does not exist. Make the dataset with `lb dataset clips SOURCE --out {path.parent}`, "
            "or name another with `--cfg-options data_root=FOLDER`."
        )
    lines = read_text(path).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
