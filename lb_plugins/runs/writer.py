"""Writes a run folder, never over anything that is already there."""

import json
import shutil
from pathlib import Path
from typing import Any, Self

import polars as pl

from lb_plugins.errors import InputError
from lb_plugins.runs.folder import FORMAT_VERSION, INFO, TRACKS, Run
from lb_plugins.runs.tables import SCHEMAS, write_table

_PARTS = "unfinished"


def require_empty(folder: Path) -> None:
    """Refuse a folder that holds anything but a file manager's own files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a new folder for the results.")
    if folder.is_dir() and {path.name for path in folder.iterdir()} - {
        ".DS_Store",
        "Thumbs.db",
        "desktop.ini",
    }:
        raise InputError(f"{folder} is not empty, and results are never overwritten. Give a new folder.")


class RunWriter:
    """A context in which tracks are added as they come. `run.json` is written last, and marks success."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._parts: list[Path] = []

    def __enter__(self) -> Self:
        require_empty(self.folder)
        try:
            (self.folder / _PARTS).mkdir(parents=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.folder}: {error.strerror}. Give another folder."
            ) from error
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self.folder / _PARTS)

    def add_tracks(self, tracks: pl.DataFrame) -> None:
        self._parts.append(self.folder / _PARTS / f"{len(self._parts)}.parquet")
        with self._parts[-1].open("wb") as file:
            tracks.write_parquet(file)

    def finish(self, info: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Run:
        with (self.folder / TRACKS).open("wb") as file:
            pl.scan_parquet(self._parts, glob=False).sink_parquet(file)
        for name, table in tables.items():
            write_table(table.select(SCHEMAS[name].names()), self.folder / name)
        text = json.dumps({"format_version": FORMAT_VERSION, **info}, indent=2)
        (self.folder / INFO).write_text(text + "\n", encoding="utf-8")
        return Run(self.folder)
