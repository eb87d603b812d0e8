import polars as pl
from ultralytics import YOLO

from lb_plugins import analyze
from lb_plugins.demo import WEIGHTS
from lb_plugins.report.timeline import COLUMNS, segments


def test_shows_every_share(pen_run):
    page = (pen_run.folder / "report.html").read_text("utf-8")
    for share in pen_run.budget.filter(pl.col("share") > 0)["share"]:
        assert f"{share:.1%}" in page
    assert "http" not in page.replace("http-equiv", "")


def test_class_names_stay_text(pen_video, tmp_path):
    model = YOLO(WEIGHTS)
    model.model.names = {0: "<script>x</script>", 1: "=1+1", 2: "躺卧"}
    model.save(tmp_path / "named.pt")
    run = analyze(pen_video, model=tmp_path / "named.pt", out=tmp_path / "run", fps=1, video=True)
    page = (run.folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page
    assert set(run.budget["behavior"]) == {*model.model.names.values(), "unobserved"}


def test_a_long_run_makes_no_larger_a_timeline():
    bouts = pl.DataFrame({"start_s": range(100_000), "end_s": range(1, 100_001)})
    assert len(segments(bouts, 100_000)) == COLUMNS
