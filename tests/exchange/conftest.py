import json
import os
import subprocess
import sys
from itertools import count

import polars as pl
import pytest

from lb_plugins.exchange.agreement import Options, agree
from lb_plugins.runs.folder import FORMAT_VERSION, Run
from lb_plugins.runs.tables import FRAMES, PARQUET_SCHEMAS, SCHEMAS, TRACKS, write_table

BOUTS = [
    (1, "lying", 0, 20), (1, "feeding", 20, 40), (1, "walking", 40, 60),
    (2, "feeding", 0, 10), (2, "unobserved", 10, 15), (2, "lying", 15, 60),
]  # fmt: skip


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    """Bouts are animal, behavior, start, end and maybe channel; files are name, start and length."""
    numbers, parent = count(), tmp_path_factory.mktemp("runs")

    def make(bouts=BOUTS, files=(("pen.mp4", 0, 60),), tracks=(), frames=None, **info):
        folder = parent / f"run{next(numbers)}"
        folder.mkdir()
        rows = [
            {"animal": animal, "channel": [*channel, "detector"][0], "behavior": behavior, "start_s": start,
             "end_s": end, "duration_s": end - start, "inferred_s": 0}
            for animal, behavior, start, end, *channel in bouts
        ]  # fmt: skip
        behaviors = {}
        for row in rows:
            own = behaviors.setdefault(row["channel"], [])
            own += {row["behavior"]} - {*own, "unobserved"}
        sources = [
            {"path": str(parent / name), "start_s": start, "expected_s": length, "decoded_s": length,
             "frame_rate": 10, "error": None}
            for name, start, length in files
        ]  # fmt: skip
        frames = frames or [(start, start + length, index) for index, (_, start, length) in enumerate(files)]
        defaults = {
            "format_version": FORMAT_VERSION, "from_s": 0, "to_s": frames[-1][1], "start": None,
            "timezone": None, "names": {"1": "Ada", "2": "Bo"}, "behaviors": behaviors, "sources": sources,
            "identity_holds_s": {"2": [[0, 20]]},
        }  # fmt: skip
        (folder / "run.json").write_text(json.dumps(defaults | info))
        for row in rows:
            row["name"] = (defaults | info)["names"].get(str(row["animal"]))
        for name, schema in SCHEMAS.items():
            write_table(pl.DataFrame(rows if name == "bouts.csv" else [], schema), folder / name)
        pl.DataFrame(frames, PARQUET_SCHEMAS[FRAMES], orient="row").write_parquet(folder / FRAMES)
        pl.DataFrame(list(tracks), PARQUET_SCHEMAS[TRACKS]).write_parquet(folder / TRACKS)
        return Run(folder)

    return make


@pytest.fixture(scope="session")
def run(make_run):
    return make_run()


@pytest.fixture
def compare(run, tmp_path):
    """Agreement with a sheet, in which | ends a line."""

    def compare(text, run=run, name="observer.csv", **options):
        (tmp_path / name).write_text(text.replace("|", "\n"), encoding="utf-8")
        return agree(run, tmp_path / name, Options(**options))

    return compare


@pytest.fixture(scope="session")
def elsewhere():
    """Runs a script where a package is installed: here, or in the Python that LB_<PACKAGE>_PYTHON names."""

    def run_script(package, script, *arguments):
        python = os.environ.get(f"LB_{package.upper()}_PYTHON", sys.executable)
        if python == sys.executable:
            pytest.importorskip(package)
        done = subprocess.run([python, "-c", script, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run_script
