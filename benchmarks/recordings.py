"""Long and damaged recordings, through the `lb` command.

`recordings.py cameras DIR` analyzes each file that DIR/expected.json lists, and checks its `run.json`.
`kills` kills and resumes a run, `length` compares two lengths, and `week [PAGE]` times `lb report`.
All but the first use simulated pens.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.pen import BEHAVIORS, simulate
from lb_plugins.demo.run import film
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import FRAMES, PARQUET_SCHEMAS, TRACKS

LB = Path(sys.executable).with_name("lb")
PEN = """
zones: {feeder: [[150, 0], [400, 80]], shelter: [[0, 190], [130, 320]]}
floor: {pixels: [[0, 0], [512, 0], [512, 320], [0, 320]], meters: [[0, 0], [8, 0], [8, 5], [0, 5]]}
bouts: {shortest_s: 3, join_s: {feeder: 20}}
rules: [{behavior: walking, faster_than: 0.2 m/s}, {behavior: feeding, zone: feeder}]
"""
_MEASURE = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3, stderr=-3); "
)
_MEASURE += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds and peak MiB. A small process starts it, since a child's peak begins at its parent's."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _MEASURE, LB, *map(str, arguments)])
    return time.perf_counter() - start, float(peak)


def recorder(folder: Path, files: int, seconds: int) -> Path:
    folder.mkdir()
    video = film(simulate(500, seconds), folder.parent / "pen.mp4")
    for index in range(files):
        start = datetime(2024, 5, 1, 23, 58) + timedelta(seconds=index * seconds)
        shutil.copy(video, folder / f"ch01_{start:%Y%m%d_%H%M%S}.mp4")
    return folder


def cameras(work: Path) -> None:
    folder = Path(sys.argv[2])
    expected, right = json.loads((folder / "expected.json").read_bytes()), 0
    slack = expected["tolerance_s"]
    for number, (name, truth) in enumerate(expected["files"].items()):
        command = [
            LB,
            "analyze",
            folder / name,
            "--model",
            WEIGHTS,
            "--fps",
            "2",
            "--out",
            work / str(number),
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode or "refuse" in truth:
            got, ok = (
                result.stderr.strip(),
                "refuse" in truth and result.stderr.count("\n") == result.returncode == 1,
            )
        else:
            info = Run(work / str(number)).info
            got = {key: info[key] for key in ("observed_s", "span_s", "gaps_s", "size")}
            ok = info["size"] == truth["upright"] and all(
                np.min(truth[key]) - slack <= info[key] <= np.max(truth[key]) + slack
                for key in ("observed_s", "span_s")
            )
            gaps = truth.get("gaps_s", info["gaps_s"])
            ok = ok and len(gaps) == len(info["gaps_s"]) and np.allclose(gaps, info["gaps_s"], atol=slack)
        right += ok
        print("right" if ok else "WRONG", name, got, flush=True)
    print(f"{right} of {len(expected['files'])} right")


def kills(work: Path) -> None:
    command = ["analyze", recorder(work / "videos", 3, 150), "--model", WEIGHTS, "--animals", "6", "--out"]
    whole_s, _ = measured(*command, work / "whole")
    start_s, _ = measured(*command, work / "start", "--to", 1)
    random.seed(0)
    for _ in range(10):
        with subprocess.Popen([LB, *command, work / "killed"], stdout=-3, stderr=-3) as process:
            time.sleep(start_s + random.uniform(-1, (whole_s - start_s) / 6))
            process.kill()
        saved = sum(len(pl.read_parquet(path)) for path in work.glob("killed/unfinished/frames/*.parquet"))
        print(f"exit {process.returncode}, {saved} frames saved", flush=True)
    measured(*command, work / "killed")
    for path in sorted((work / "whole").iterdir()):
        read = pl.read_parquet if path.suffix == ".parquet" else Path.read_bytes
        one, other = read(path), read(work / "killed" / path.name)
        print(
            path.name,
            "same" if (one == other if isinstance(one, bytes) else one.equals(other)) else "DIFFERS",
        )


def length(work: Path) -> None:
    results = []
    for files in 1, 10:
        videos = recorder(work / str(files), files, 120)
        results.append(
            measured("analyze", videos, "--model", WEIGHTS, "--animals", 6, "--out", work / f"run{files}")
        )
        print(f"{2 * files} minutes: {results[-1][0]:.1f} s, {results[-1][1]:.0f} MiB", flush=True)
    print("{:.2f}× the time, {:.2f}× the memory".format(*np.divide(results[1], results[0])))


def week(work: Path) -> None:
    """A short run whose frames and tracks are replaced by random ones: 30 animals at 1 fps."""
    animals, seconds, folder = 30, 7 * 86400, work / "run"
    measured("analyze", recorder(work / "videos", 1, 5), "--model", WEIGHTS, "--fps", 1, "--out", folder)
    rng, times = np.random.default_rng(0), np.arange(seconds, dtype=float)
    pl.DataFrame({"time_s": times, "end_s": times + 1, "file": 0}, PARQUET_SCHEMAS[FRAMES]).write_parquet(
        folder / FRAMES
    )
    bout = (rng.random((seconds, animals)) < 1 / 60).cumsum(0)
    own = np.arange(animals)
    codes = rng.integers(3, size=(bout.max() + 1, animals))[bout, own]
    path = (rng.normal(0, 30, (bout.max() + 1, animals, 2))[bout, own] * (codes == 1)[..., None]).cumsum(0)
    corner = (np.abs(path % [880, 560] - [440, 280]) + rng.normal(0, 1, path.shape)).reshape(-1, 2)
    seen = rng.random(codes.size) > 0.02
    pl.DataFrame(
        corner, ["x1", "y1"], orient="row"
    ).with_columns(time_s=times.repeat(animals), animal=np.tile(own + 1, seconds)).with_columns(
        x2=pl.col("x1") + 70, y2=pl.col("y1") + 40, behavior=None, confidence=rng.uniform(0.3, 1, codes.size),
        identity_confidence=0.9, detected_as=pl.Series(BEHAVIORS).gather(codes.ravel()), interpolated=~seen,
        end_s=pl.col("time_s") + 1, tracked_as="animal",
    ).cast(PARQUET_SCHEMAS[TRACKS]).write_parquet(folder / TRACKS, row_group_size=100_000)  # fmt: skip
    info = Run(folder).info | {
        "observed_s": seconds,
        "span_s": seconds,
        "to_s": seconds,
        "sources": Run(folder).info["sources"] * 168,
    }
    info["tracking"] |= {
        "numbers": (own + 1).tolist(),
        "holds_s": {int(n): [[0, 86400 * (n % 7 + 1)]] for n in range(1, animals + 1)},
    }
    (folder / "run.json").write_text(json.dumps(info))
    (work / "pen.yaml").write_text(PEN)
    (work / "fixes.yaml").write_text("swaps: [{animals: [1, 2], from: 9000}]")
    for options in [], ["--pen", work / "pen.yaml", "--corrections", work / "fixes.yaml"]:
        took_s, peak = measured("report", folder, *options)
        print(
            f"{'zones, rules and a swap' if options else 'no pen file'}: {took_s:.1f} s, {peak:.0f} MiB, "
            f"{len(Run(folder).bouts):,} bouts, "
            f"a page of {(folder / 'report.html').stat().st_size / 1e6:.1f} MB",
            flush=True,
        )
    if len(sys.argv) > 2:
        shutil.copy(folder / "report.html", sys.argv[2])


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        {"cameras": cameras, "kills": kills, "length": length, "week": week}[sys.argv[1]](Path(name))
