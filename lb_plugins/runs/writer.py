"""Writes a run folder so that a kill, a full disk or a power cut loses nothing. Nothing is overwritten."""

import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import polars as pl

from lb_plugins.errors import InputError, describe
from lb_plugins.runs.folder import INFO, MOVING_IN, RELEASE, UNFINISHED, Run
from lb_plugins.runs.outputs import require_empty, require_writable

_LOCK, _REQUEST = ".lock", "request.json"


def require_same_run(folder: Path, request: dict[str, Any]) -> str:
    """Refuse a folder that is neither empty nor from the same request. Returns the release that began it."""
    asked = json.loads(json.dumps(request))
    if (folder / INFO).exists():
        info, state = Run(folder).info, "a run"
        # The pen file may be the first one, or that from `lb report`.
        earlier = info["request"] | ({"pen": info["pen"]} if info["pen"] == asked["pen"] else {})
    elif (folder / UNFINISHED / _REQUEST).exists():
        earlier, state = json.loads((folder / UNFINISHED / _REQUEST).read_bytes()), "an unfinished run"
    else:
        require_empty(folder, frozenset({_LOCK, UNFINISHED} if (folder / _LOCK).exists() else ()))
        return request[RELEASE]
    for key, value in asked.items():
        if key != RELEASE and earlier.get(key) != value:
            was = f" ({earlier.get(key)}, not {value})" * (len(f"{earlier.get(key)}{value}") < 50)
            advice = "Apply a new pen file with `lb report`, or give" if key == "pen" else "Give"
            raise InputError(
                f"{folder} is not empty: it holds {state} with different {key}{was}. {advice} a new folder."
            )
    return earlier[RELEASE]


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Shut other processes out of the folder, and yield the place in it for unfinished work."""
    require_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK, timeout=0).acquire()
    except filelock.Timeout as error:
        raise InputError(
            f"Another process is writing to {folder}. Let it finish, or give a new folder."
        ) from error
    with lock:
        try:
            (folder / UNFINISHED).mkdir(exist_ok=True)
            _move_in(folder)
            yield folder / UNFINISHED
        except (OSError, pl.exceptions.ComputeError) as error:
            raise InputError(
                f"Work on {folder} stopped ({describe(error)}). Put that right, and repeat the command."
            ) from error
        shutil.rmtree(folder / UNFINISHED)


def note_request(work: Path, request: dict[str, Any]) -> None:
    write_safely(work / _REQUEST, json.dumps(request).encode())


def write_safely(path: Path, content: bytes) -> None:
    """The file is there whole, or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(content)
    _move(draft, path)


def fresh(folder: Path) -> Path:
    """An empty folder within the unfinished work."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    return folder


def publish(staged: Path, folder: Path) -> Run:
    """Move finished files into the run folder. `run.json` goes last, and marks success."""
    for path in staged.iterdir():
        _sync(path)
    staged.rename(folder / MOVING_IN)
    _move_in(folder)
    return Run(folder)


def recover(folder: Path) -> None:
    """Finish a `publish` that was interrupted."""
    if (folder / MOVING_IN).exists():
        with writing(folder):
            pass


def _move_in(folder: Path) -> None:
    if (folder / MOVING_IN).exists():
        for path in sorted((folder / MOVING_IN).iterdir(), key=lambda path: path.name == INFO):
            _move(path, folder / path.name)
        (folder / MOVING_IN).rmdir()


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _move(path: Path, target: Path) -> None:
    _sync(path)
    path.replace(target)
    if os.name == "posix":  # Where a rename lasts only once its folder is synced.
        handle = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


class Parts:
    """A table that grows on disk, a numbered file at a time. It opens with up to `most` that are there."""

    def __init__(self, folder: Path, schema: pl.Schema, most: int | None = None) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self.schema = folder.absolute(), schema
        self.paths: list[Path] = []
        while len(self.paths) != most and self._next().exists():
            self.paths.append(self._next())

    def add(self, table: pl.DataFrame) -> None:
        content = io.BytesIO()
        table.select(self.schema.names()).cast(self.schema).write_parquet(content)
        write_safely(self._next(), content.getvalue())
        self.paths.append(self._next())

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.paths, glob=False) if self.paths else pl.LazyFrame(schema=self.schema)

    def _next(self) -> Path:
        return self._folder / f"{len(self.paths)}.parquet"


def store(table: pl.LazyFrame, path: Path) -> pl.LazyFrame:
    """Stream a table to a Parquet file, and return it as read from there."""
    table.sink_parquet(path.absolute(), row_group_size=100_000)
    return pl.scan_parquet(path.absolute(), glob=False)
