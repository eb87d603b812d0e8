"""Reads a finished run."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from lb_plugins import __version__
from lb_plugins.errors import InputError
from lb_plugins.runs.tables import FRAMES, SCHEMAS, TRACKS, read_table
from lb_plugins.times import Clock, time_zone

FORMAT_VERSION = 1
INFO, REPORT, VIDEO, STILL = "run.json", "report.html", "annotated.mp4", "frame.jpg"
UNFINISHED = "unfinished"
RELEASE = "lb-plugins"  # The key, in a request, of the version that began the run.
MOVING_IN = f"{UNFINISHED}/ready"
MOSTLY = 0.95  # An animal's figures are its own if its identity holds for this share of the time.


@dataclass(frozen=True)
class Run:
    """A run folder. Its tables are read on first use."""

    folder: Path

    @cached_property
    def info(self) -> dict[str, Any]:
        """The content of `run.json`."""
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder. Give a run folder, as `lb analyze` writes it.")
        if (self.folder / MOVING_IN).exists():
            raise InputError(
                f"{self.folder} is half written. If no command is at it, `lb report` finishes it."
            )
        try:
            info = json.loads((self.folder / INFO).read_bytes())
            version = int(info["format_version"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            advice = " Repeat its `lb analyze` command to resume." * (self.folder / UNFINISHED).is_dir()
            raise InputError(
                f"{self.folder} is not a finished run: it has no readable {INFO}.{advice}"
            ) from error
        if version > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer lb-plugins. Update to open it.")
        return info

    @property
    def kept(self) -> list[str]:
        """What it has that a new run of its first command would not."""
        request, notes = self.info["request"], []
        if request[RELEASE] != __version__:
            notes.append(
                f"The run keeps what lb-plugins {request[RELEASE]} found. A new folder starts afresh."
            )
        if request["pen"] != self.info["pen"]:
            notes.append("The run keeps the pen file that `lb report` gave it.")
        return notes

    @property
    def clock(self) -> Clock:
        return clock_of(self.info)

    @cached_property
    def frames(self) -> pl.DataFrame:
        """The analyzed frames, each with the time that it stands for and the index of its source."""
        return self.scan(FRAMES).collect()

    @property
    def tracks(self) -> pl.LazyFrame:
        """Lazy, since it has a row for every animal in every frame."""
        return self.scan(TRACKS)

    @cached_property
    def bouts(self) -> pl.DataFrame:
        return self.table("bouts.csv")

    @cached_property
    def budget(self) -> pl.DataFrame:
        return self.table("budget.csv")

    @cached_property
    def doubts(self) -> pl.DataFrame:
        return self.table("doubts.csv")

    def table(self, name: str) -> pl.DataFrame:
        """Any of the CSV files."""
        try:
            return read_table(self.folder / name, SCHEMAS[name])
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{self.folder / name} is missing or was changed. `lb report {self.folder}` writes it again."
            ) from error

    def scan(self, name: str) -> pl.LazyFrame:
        """Any of the Parquet files."""
        table = pl.scan_parquet(self.folder.absolute() / name, glob=False)
        try:
            table.collect_schema()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{self.folder / name} is missing or damaged. Copy the run again.") from error
        return table


def is_run(folder: Path) -> bool:
    """Finished or not."""
    return (folder / INFO).exists() or (folder / UNFINISHED).exists()


def clock_of(info: dict[str, Any]) -> Clock:
    """From the content of `run.json`."""
    start = datetime.fromisoformat(info["start"]) if info["start"] else None
    return Clock(start.astimezone(time_zone(info["timezone"])) if start and info["timezone"] else start)
