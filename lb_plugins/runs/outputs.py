"""Where commands write. A bad place is refused before the work, and results arrive whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from lb_plugins.errors import InputError

_DRAFT = ".lb-draft-"  # One is left behind by a kill.
_HARMLESS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to. Only trying tells, on Windows and on shares."""
    there = next(filter(os.path.lexists, (folder, *folder.parents)), folder)
    if there.is_file():
        raise InputError(f"{there} is a file. Give a new folder for the results.")
    try:
        (probe := there / f".{uuid4().hex}").mkdir()
        probe.rmdir()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give another folder.") from error


def require_empty(folder: Path, but: frozenset[str] = frozenset()) -> None:
    """As `require_writable`, and refuse a folder that holds anything but a file manager's own files."""
    require_writable(folder)
    if (
        folder.is_dir()
        and {path.name for path in folder.iterdir() if not path.name.startswith(_DRAFT)} - _HARMLESS - but
    ):
        raise InputError(f"{folder} is not empty, and results are never overwritten. Give a new folder.")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yields a hidden folder whose content then moves to this one. A failure leaves nothing behind."""
    made = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(dir=folder, prefix=_DRAFT) as draft:
            yield Path(draft)
            for path in list(Path(draft).iterdir()):
                path.replace(folder / path.name)
    except BaseException:
        with suppress(OSError):
            for path in made:
                path.rmdir()
        raise
