"""Reads a finished run."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from lb_plugins.errors import InputError
from lb_plugins.runs.tables import SCHEMAS, read_table

FORMAT_VERSION = 1
INFO, TRACKS, REPORT, VIDEO = "run.json", "tracks.parquet", "report.html", "annotated.mp4"


@dataclass(frozen=True)
class Run:
    """A run folder. Its tables are read on first use."""

    folder: Path

    @cached_property
    def info(self) -> dict[str, Any]:
        """The content of `run.json`."""
        try:
            info = json.loads((self.folder / INFO).read_bytes())
            version = int(info["format_version"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.folder} is not a finished run: it has no readable {INFO}.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer lb-plugins. Update to open it.")
        return info

    @property
    def tracks(self) -> pl.LazyFrame:
        """Lazy, since it has a row for every animal in every frame."""
        return pl.scan_parquet(self.folder / TRACKS, glob=False)

    @cached_property
    def bouts(self) -> pl.DataFrame:
        return self._table("bouts.csv")

    @cached_property
    def budget(self) -> pl.DataFrame:
        return self._table("budget.csv")

    @cached_property
    def doubts(self) -> pl.DataFrame:
        return self._table("doubts.csv")

    def _table(self, name: str) -> pl.DataFrame:
        return read_table(self.folder / name, SCHEMAS[name])
