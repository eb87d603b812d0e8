import os
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from ultralytics import YOLO

from lb_plugins import analyze, revise
from lb_plugins.demo import WEIGHTS
from lb_plugins.report.timeline import COLUMNS, ROWS, strip


@pytest.fixture(scope="module")
def broken_run(pen_video, tmp_path_factory):
    """Two hours with no video between two files, and names that look like code."""
    folder = tmp_path_factory.mktemp("broken")
    for name in "ch1_20240501_230000.mp4", "ch1_20240502_010000.mp4":
        shutil.copy(pen_video, folder / name)
    model = YOLO(WEIGHTS)
    model.model.names = {0: "<script>x</script>", 1: "=1+1", 2: "躺卧"}
    model.save(folder / "named.pt")
    (folder / "pen.yaml").write_text("names: [<script>, =1+1]\nzones: {<img src=x>: [[0, 0], [200, 200]]}")
    return analyze(
        folder,
        model=folder / "named.pt",
        out=folder / "run",
        fps=2,
        animals=4,
        pen=folder / "pen.yaml",
        video=True,
    )


def page_of(run):
    return (run.folder / "report.html").read_text("utf-8")


def test_shows_every_share(pen_run):
    page = page_of(pen_run)
    for share in pen_run.budget.filter(pl.col("share") > 0)["share"]:
        assert f"{share:.1%}" in page
    assert "://" not in page and "unreliable" not in page


def test_names_stay_text(broken_run):
    page = page_of(broken_run)
    assert "&lt;script&gt;" in page and "<script" not in page and "<img src=x" not in page
    assert set(broken_run.budget.filter(channel="detector")["behavior"]) > {"=1+1", "躺卧"}
    assert not any(",=1+1" in path.read_text("utf-8") for path in broken_run.folder.glob("*.csv"))


def test_after_a_long_gap_the_pen_leads_and_the_doubts_have_pictures(broken_run):
    page = page_of(broken_run)
    assert broken_run.budget["identity_holds"].max() <= 0.5 and broken_run.doubts["time_s"].max() >= 7200
    assert (
        page.index('id="pen"')
        < page.index("Show the unreliable individual figures")
        < page.index('budgets">')
    )
    assert 'alt="before"' in page and 'alt="after"' in page and "Daily rhythm" in page


def test_checking_the_lines_that_it_offers_restores_identity(broken_run, tmp_path):
    shutil.copytree(broken_run.folder, tmp_path / "run")
    lines = [part.split("</code>")[0] for part in page_of(broken_run).split('<code class="line">')[1:]]
    (tmp_path / "fix.yaml").write_text("\n".join(["checked:", *lines]))
    run = revise(tmp_path / "run", corrections=tmp_path / "fix.yaml")
    assert run.budget["identity_holds"].min() == 1 and run.budget["identity_confidence"].min() > 0.9
    assert 'id="doubts"' not in page_of(run) and "unreliable" not in page_of(run)
    (tmp_path / "fix.yaml").write_text("")
    run = revise(tmp_path / "run", corrections=tmp_path / "fix.yaml")
    assert run.tracks.collect().equals(broken_run.tracks.collect()) and run.info == broken_run.info


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_it_with_no_error_and_no_request(broken_run, tmp_path):
    options = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    options += (
        " --disable-sync --disable-component-update --enable-logging=stderr --dump-dom"
        + " --no-sandbox" * (os.geteuid() == 0)
    )
    options = [
        *options.split(),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]

    def console(path):
        shown = subprocess.run(
            ["chromium", *options, path.as_uri()], capture_output=True, text=True, timeout=60
        )
        assert "Methods" in shown.stdout
        return [line for line in shown.stderr.splitlines() if "CONSOLE" in line]

    assert console(broken_run.folder / "report.html") == []
    # The page's policy turns any request into a console error.
    (tmp_path / "asks.html").write_text(
        page_of(broken_run).replace("<nav>", '<img src="x.png"><nav>'), "utf-8"
    )
    assert console(tmp_path / "asks.html")


def test_a_long_timeline_shows_shares_and_not_samples():
    starts = np.arange(COLUMNS * 40.0)
    bouts = pl.DataFrame({"start_s": starts, "end_s": starts + 1, "behavior": np.where(starts % 4, "a", "b")})
    picture = strip(bouts, {"a": "#ff0000", "b": "#0000ff"}, 0, len(starts))
    assert picture.shape == (ROWS, COLUMNS, 3) and ((picture[..., 0] == 255).mean(0) == 0.75).all()
