import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

from lb_plugins import InputError, analyze
from lb_plugins.analysis import channels
from lb_plugins.boxes import iou
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import HEIGHT, LYING, STANDING, WIDTH, SimulatedPen
from lb_plugins.tracking import hindsight
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video

STILL = Camera(
    SimulatedPen(0, 5, False, np.full((2, 1, 2), 160.0), np.zeros((2, 1)), np.array([[LYING], [STANDING]]))
)


def film(folder, *scenes):
    """Each scene is (times, picture)."""
    frames = [(time_s, image) for times, image in scenes for time_s in times]
    write_video(folder / "simulated.mp4", frames, (WIDTH, HEIGHT), 25)
    return folder / "simulated.mp4"


def test_writes_the_run_folder(pen_run):
    names = {"run.json", "tracks.parquet", "bouts.csv", "budget.csv", "report.html", "annotated.mp4"}
    assert {path.name for path in pen_run.folder.iterdir()} > names
    assert not (pen_run.folder / "unfinished").exists()
    assert [pen_run.info[key] for key in ("format_version", "observed_s", "span_s", "gaps_s")] == [
        1,
        12,
        12,
        [],
    ]
    assert pen_run.tracks.collect_schema().names()[:8] == [
        "time_s", "animal", "x1", "y1", "x2", "y2", "behavior", "confidence",
    ]  # fmt: skip
    totals = pen_run.budget.group_by("animal").agg(pl.col("seconds").sum()).sort("animal")
    assert totals.rows() == [(animal, pytest.approx(12)) for animal in (1, 2, 3, 4)]
    assert len(list(Video(pen_run.folder / "annotated.mp4").frames(5))) == 60


def test_a_change_of_frame_rate_does_not_tilt_the_budget(tmp_path):
    video = film(tmp_path, (np.arange(250) / 25, STILL.frame(0)), (10 + np.arange(50) / 5, STILL.frame(1)))
    budget = analyze(video, model=WEIGHTS, out=tmp_path / "run").budget
    assert budget.filter(pl.col("seconds") > 0).select("animal", "behavior", "share").rows() == [
        (1, "lying", 0.5), (1, "standing", 0.5),
    ]  # fmt: skip


def test_a_still_animal_that_changes_posture_keeps_its_number_across_a_gap(tmp_path):
    second = np.arange(15) / 5
    video = film(
        tmp_path, (second, STILL.frame(0)), (3 + second, STILL.frame(1)), (9 + second, STILL.frame(0))
    )
    run = analyze([str(video)], model=str(WEIGHTS), out=tmp_path / "run")
    assert run.info["gaps_s"] == [[6, 9]]
    assert run.bouts.select("animal", "behavior", "start_s", "end_s").rows() == [
        (1, "lying", 0, 3), (1, "standing", 3, 6), (1, "lying", 9, 12),
    ]  # fmt: skip


@pytest.mark.parametrize("animals", [None, 2])
def test_an_empty_pen_is_unobserved_and_says_so(tmp_path, animals):
    run = analyze(
        film(tmp_path, (np.arange(5) / 5, STILL.floor)), model=WEIGHTS, out=tmp_path / "run", animals=animals
    )
    assert run.bouts.select("behavior", "duration_s").rows() == [("unobserved", 1)] * (animals or 0)
    assert "No animal was found" in (run.folder / "report.html").read_text("utf-8")


def test_windows_do_not_show_in_the_results(pen_video, pen_run, tmp_path, monkeypatch):
    monkeypatch.setattr(hindsight, "WINDOW_S", 1.0)
    monkeypatch.setattr(hindsight, "MARGIN_S", 4.0)
    monkeypatch.setattr(channels, "ROWS_AT_ONCE", 30)
    run = analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4)
    assert run.bouts.equals(pen_run.bouts)
    assert np.allclose(*(r.tracks.select("time_s", "animal", "x1", "y2").collect() for r in (run, pen_run)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"animals": 0}, "animals must be a whole number from 1 to 500"),
        ({"fps": float("nan")}, "fps must be"),
        ({"model": "maca_net.yaml"}, "untrained"),
        ({"model": "gone.pt"}, "gone.pt does not exist"),
        ({"model": __file__}, "not a model"),
        ({"classes": "lying, flying"}, "no class 'flying'"),
        ({"tracker": "nope"}, "no tracker 'nope'"),
        ({"reid": "gone.pt"}, "gone.pt does not exist"),
        ({"reid": WEIGHTS}, "not ReID weights"),
        ({"gallery": "."}, "needs ReID"),
        ({"model": None}, "Give a detector's weights"),
        ({"recognizer": WEIGHTS}, "not one of our recognizers"),
        ({"start": "01/02/2024"}, "--start: '01/02/2024' is not a date"),
        ({"timezone": "Mars"}, "not a time zone"),
        ({"timezone": "UTC"}, "give --start"),
        ({"from_": "1:00"}, "not in the recording"),
        ({"from_": 5, "to": 4}, "must be later"),
        ({"device": "99"}, "device '99'"),
    ],
)
def test_bad_options_are_named_and_do_not_block_a_retry(pen_video, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        analyze(pen_video, **{"model": WEIGHTS, "out": tmp_path} | options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("animals", "warning"), [(3, "but 4 were detected"), (5, "Only 4 of the 5")])
def test_a_wrong_number_of_animals_is_pointed_out(pen_video, tmp_path, animals, warning):
    run = analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=np.int64(animals), fps=np.float32(2))
    assert warning in run.info["warnings"][0]


def test_paths_are_taken_as_typed(pen_video, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "Bob's farm").mkdir()
    shutil.copy(WEIGHTS, tmp_path / "Bob's farm" / "yolov5n.pt")
    run = analyze(pen_video, model="~/Bob's farm/yolov5n.pt", out="~/run", fps=1)
    assert run.folder == tmp_path / "run" and run.info["animals"] == 4


@pytest.mark.parametrize("tracker", ["extremeid", "botsort"])
def test_other_trackers_with_reid(pen_video, reid_weights, tmp_path, tracker):
    run = analyze(pen_video, model=WEIGHTS, out=tmp_path, tracker=tracker, reid=reid_weights)
    assert run.info["animals"] >= 4 and run.info["identity_holds_s"] == {}
    assert run.budget.filter(behavior="standing")["seconds"].sum() > 10


def test_a_gallery_names_the_animals(pen, pen_video, reid_weights, tmp_path):
    camera = Camera(pen)
    for animal, name in enumerate(["Dot <b>", "cow10", "cow2", "Ada"]):
        (tmp_path / "gallery" / name).mkdir(parents=True)
        for index in (0, 15, 30, 45, 59):
            x1, y1, x2, y2 = camera.boxes()[index, animal].astype(int)
            Image.fromarray(camera.frame(index)[y1:y2, x1:x2, ::-1]).save(
                tmp_path / "gallery" / name / f"{index}.png"
            )
    run = analyze(
        pen_video, model=WEIGHTS, out=tmp_path / "run", reid=reid_weights, gallery=tmp_path / "gallery"
    )
    assert run.info["names"] == {"1": "Ada", "2": "cow2", "3": "cow10", "4": "Dot <b>"}
    boxes = run.tracks.filter(time_s=3).collect().select("x1", "y1", "x2", "y2").to_numpy()
    assert iou(boxes, camera.boxes()[15]).argmax(1).tolist() == [3, 2, 1, 0]
    assert set(run.budget.filter(animal=1)["name"]) == set(run.bouts.filter(animal=1)["name"]) == {"Ada"}
    assert "Dot &lt;b&gt;" in (run.folder / "report.html").read_text("utf-8")


def test_never_overwrites(pen_video, pen_run, tmp_path):
    shutil.copytree(pen_run.folder, tmp_path / "run")
    with pytest.raises(InputError, match="not empty"):
        analyze(pen_video, model=WEIGHTS, out=tmp_path / "run")
    assert (tmp_path / "run" / "run.json").read_bytes() == (pen_run.folder / "run.json").read_bytes()
