import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import psutil
import pytest

from lb_plugins import InputError, revise
from lb_plugins.demo import WEIGHTS
from lb_plugins.study.run import run_study

STUDY = f"""
model: {WEIGHTS}
animals: 4
labels: {{farm: =North}}
pens:
  1: {{sources: films\\a.mp4, labels: {{diet: low}}}}
  east: {{sources: [films/*.mp4], to: 0:06}}
"""


@pytest.fixture
def study(pen_video, pen_run, tmp_path):
    (tmp_path / "films").mkdir()
    shutil.copy(pen_video, tmp_path / "films" / "a.mp4")
    (tmp_path / "study.yaml").write_text(STUDY)
    return tmp_path / "study.yaml"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """On loopback. Without that file in its home, Ray's head would ask the clouds' metadata services."""
    pytest.importorskip("ray")
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    quiet = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    for name, value in (quiet | {"RAY_AUTH_MODE": "disabled"}).items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=2 --num-gpus=0"
    options += " --include-dashboard=false --object-store-memory=80000000"
    with tempfile.TemporaryDirectory() as folder:  # A short path, for its sockets.
        command = [Path(sys.executable).with_name("ray"), "start", *options.split(), f"--temp-dir={folder}"]
        head = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            wait_for(lambda: list(Path(folder).glob("session_latest/sockets/raylet")), head)
            yield f"127.0.0.1:{port}", head
        finally:
            family = [*head.children(recursive=True), head]
            for process in family:
                process.kill()
            psutil.wait_procs(family, 5)


def wait_for(found, process):
    deadline = time.monotonic() + 90
    while not (result := found()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    return result


def run_and_kill_a_worker(study, pen_run, *options, head=None):
    out = study.parent / "out"
    process = psutil.Popen([Path(sys.executable).with_name("lb"), "study", study, "--out", out, *options])
    wait_for((out / "pens" / "1" / "unfinished" / "request.json").exists, process)
    (worker,) = (
        child
        for child in (head or process).children(recursive=True)
        if any(file.path.endswith("pens/1/.lock") for file in child.open_files())
    )
    worker.kill()
    assert not (out / "pens" / "1" / "run.json").exists() and process.wait(120) == 0
    budget = pl.read_csv(out / "budget.csv", schema_overrides={"pen": pl.String})
    assert budget.filter(pen="1")["seconds"].to_list() == pen_run.budget["seconds"].to_list()
    totals = budget.group_by("pen", "farm", "diet", maintain_order=True).agg(pl.col("seconds").sum().round(3))
    assert totals.rows() == [("1", "'=North", "low", 48), ("east", "'=North", None, 24)]


def test_pens_run_here_and_a_killed_worker_resumes(study, pen_run):
    run_and_kill_a_worker(study, pen_run)


def test_pens_run_on_ray_and_a_killed_worker_resumes(study, pen_run, cluster):
    run_and_kill_a_worker(study, pen_run, "--ray", cluster[0], "--cores", "1", head=cluster[1])


def test_a_pen_that_fails_is_named_and_the_others_finish(study, command, tmp_path):
    study.write_text(STUDY.replace("to: 0:06", "from: 1h"))
    result = command("lb", "study", study, "--out", "out", ok=False)
    assert "FAILED: --from 1h is not in the recording" in result.stdout and "lack east" in result.stderr
    assert set(pl.read_csv(tmp_path / "out" / "pen_budget.csv")["pen"]) == {1}


def test_a_study_is_combined_again_after_a_revision_and_never_spoiled(study, tmp_path):
    out = tmp_path / "out"
    run_study(study, out)
    (tmp_path / "pen.yaml").write_text("names: {1: Ada}")
    revise(out / "pens" / "east", pen=tmp_path / "pen.yaml")
    assert "keeps the pen file" in run_study(study, out).filter(pen="east")["warnings"].item()
    budget = (out / "budget.csv").read_text()
    for text, cause in [
        (STUDY + "fps: 2", "left as they were.*different fps"),
        (STUDY.replace("1:", "2:").replace("east", "west"), "study of other pens"),
    ]:
        study.write_text(text)
        with pytest.raises(InputError, match=cause):
            run_study(study, out)
    assert "Ada" in budget and (out / "budget.csv").read_text() == budget


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such signal.")
def test_an_interruption_starts_no_further_pen(study, tmp_path):
    process = psutil.Popen(
        [Path(sys.executable).with_name("lb"), "study", study, "--out", tmp_path / "out", "--cores", "99"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for((tmp_path / "out" / "pens" / "1" / "unfinished" / "request.json").exists, process)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) and not (tmp_path / "out" / "pens" / "east").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("a.mp4", "b.mp4", "pens.1.sources: .*b.mp4 does not exist"),
        ("to:", "until:", "pens.east: there is no key 'until'"),
        ("east", "../east", "must do for a folder"),
        ("[films/*.mp4], to: 0:06", "films/a.mp4", "pens.east.sources: .*would count twice"),
        ("diet", "animal", "labels.animal"),
        ("animals: 4", "animals: four", "animals: .*integer"),
    ],
)
def test_mistakes_are_found_before_any_work(study, tmp_path, old, new, cause):
    study.write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=cause):
        run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()
