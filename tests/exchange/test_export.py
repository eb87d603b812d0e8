import io
import json
from fractions import Fraction

import av
import numpy as np
import polars as pl
import pytest
from openpyxl import load_workbook

from lb_plugins.errors import InputError
from lb_plugins.exchange import frames as numbering
from lb_plugins.exchange.agreement import Options, agree
from lb_plugins.exchange.export import export
from lb_plugins.formats import xlsx

IN_MOVEMENT = """
import json, sys
from movement.io.load_bboxes import from_via_tracks_file
data = from_via_tracks_file(sys.argv[1], fps=10, use_frame_numbers_from_file=True)
print(json.dumps([data.time.values.tolist(), data.position.values.tolist(), data.confidence.values.tolist()]))
"""


def walk(times, animals=(1, 2)):
    """Animals that move right at 10 px/s."""
    return [
        {
            "time_s": t,
            "animal": a,
            "x1": 10 * t,
            "y1": 50 * a,
            "x2": 10 * t + 20,
            "y2": 50 * a + 30,
            "confidence": 0.9,
        }
        for t in times
        for a in animals
    ]


def rows(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


@pytest.fixture(scope="module")
def walking(make_run):
    """3 s at 10 fps, of which 2 frames a second were analyzed."""
    times = np.arange(6) / 2
    return make_run(files=[("pen.mp4", 0, 3)], frames=[(t, t + 0.5, 0) for t in times], tracks=walk(times))


def test_mot_scores_in_trackeval_against_every_frame(walking, tmp_path, monkeypatch):
    import trackeval

    monkeypatch.setattr(numbering, "FRAMES_AT_ONCE", 4)
    ((path, _),) = export(walking, "mot", tmp_path / "results" / "ours" / "data")
    assert rows(path)[::2, 2] == pytest.approx(np.arange(30).clip(max=25))
    truth = tmp_path / "truth" / "pen" / "gt" / "gt.txt"
    truth.parent.mkdir(parents=True)
    truth.write_text("".join(f"{n + 1},{a},{n},{50 * a},20,30,1,1,1\n" for n in range(30) for a in (1, 2)))
    dataset = trackeval.datasets.MotChallenge2DBox({
        "GT_FOLDER": str(tmp_path / "truth"), "TRACKERS_FOLDER": str(tmp_path / "results"),
        "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"pen": 30}, "PRINT_CONFIG": False,
    })  # fmt: skip
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "pen"), "pedestrian")
    assert trackeval.metrics.Identity().eval_sequence(data)["IDF1"] == 1
    assert trackeval.metrics.CLEAR().eval_sequence(data)["MOTA"] == 1


def test_each_video_has_a_file_and_gaps_have_no_boxes(make_run, tmp_path):
    frames = [(0.27, 0.5, 0), (1.5, 2.4, 0), (2.4, 2.9, 1)]
    run = make_run(
        files=[("1/a.mp4", 0, 2), ("2/a.mp4", 2.4, 1)], frames=frames, tracks=walk([0.27, 1.5, 2.4], [1])
    )
    first, second = (own.path for own in export(run, "mot", tmp_path))
    assert (first.name, second.name) == ("a_1.txt", "a_2.txt")
    assert rows(first)[:, 0].tolist() == [3, 4, 5, 16, 17, 18, 19, 20]
    assert rows(second)[:, 0].tolist() == [1, 2, 3, 4, 5]
    export(run, "mot", tmp_path, overwrite=True, analyzed_only=True)
    assert rows(first)[:, 0].tolist() == [3, 16]
    with pytest.raises(InputError, match="Give a folder"):
        export(run, "mot", tmp_path / "one.txt")


def test_mot_counts_frames_where_the_rate_changes(make_run, tmp_path):
    times = [0, 0.1, 0.2, 0.3, 0.4, 0.8, 1.2, 1.6]
    with av.open(tmp_path / "v.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=10, width=32, height=32)
        for time_s in times:
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            frame.pts, frame.time_base = round(10 * time_s), Fraction(1, 10)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    frames = [(0, 0.8, 0), (0.8, 1.6, 0), (1.6, 2, 0)]
    run = make_run(files=[(tmp_path / "v.mp4", 0, 2)], frames=frames, tracks=walk([0, 0.8, 1.6], [1]))
    written = rows(export(run, "mot", tmp_path)[0].path)
    assert written[:, 0].tolist() == list(range(1, 9))
    assert written[:, 2] == pytest.approx(10 * np.array(times))


def test_movement_rows(walking, tmp_path):
    ((path, note),) = export(walking, "movement", tmp_path / "boxes.csv")
    assert [json.loads(str(cell)) for cell in pl.read_csv(io.BytesIO(path.read_bytes())).row(3)[2:]] == [
        {"frame": 5}, 2, 1, {"name": "rect", "x": 5, "y": 100, "width": 20, "height": 30},
        {"track": 2, "confidence": 0.9},
    ]  # fmt: skip
    assert "fps=10" in note


def test_movement_gives_our_positions(walking, elsewhere, tmp_path):
    times, positions, confidence = elsewhere(
        "movement", IN_MOVEMENT, export(walking, "movement", tmp_path)[0].path
    )
    assert times == [0, 0.5, 1, 1.5, 2, 2.5]
    assert positions == [[[10 * t + 10] * 2, [65, 115]] for t in times]
    assert confidence == [[0.9, 0.9]] * 6


def test_xlsx_keeps_names_as_text_and_splits_long_tables(make_run, tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MOST_ROWS", 3)
    names = {"1": "=1+1", "2": "<script>", "3": "#N/A", "4": "007", "5": "a\x07"}
    run = make_run([(animal, "lying", 0, 60) for animal in range(1, 6)], names=names)
    book = load_workbook(export(run, "xlsx", tmp_path)[0].path)
    place = run.bouts.columns.index("name")
    lines = [row for name in ("bouts", "bouts 2", "bouts 3") for row in book[name].iter_rows(min_row=2)]
    assert [row[place].value for row in lines] == ["=1+1", "<script>", "#N/A", "007", "a\ufffd"]
    assert {row[place].data_type for row in lines} == {"s"}
    assert [row[0].value for row in lines] == [1, 2, 3, 4, 5]
    assert dict(book["run"].values)["format_version"] == "1"


def test_nothing_is_overwritten_by_surprise(walking, run, tmp_path, command):
    assert (
        "Wrote a.boris"
        in command("lb", "export", walking.folder, "--format", "BORIS", "--out", "a.boris").stdout
    )
    with pytest.raises(InputError, match="exists"):
        export(walking, "boris", tmp_path / "a.boris")
    with pytest.raises(InputError, match="part of the run"):
        export(walking, "movement", walking.folder / "bouts.csv", overwrite=True)
    with pytest.raises(InputError, match="has no tracks"):
        export(run, "mot", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.boris"]


def test_an_analyzed_run_goes_out_whole(pen_run, tmp_path):
    result = agree(pen_run, export(pen_run, "boris", tmp_path)[0].path, Options(["detector"]))
    both = result.budgets.join(pen_run.budget.filter(channel="detector"), on=["animal", "behavior"])
    assert result.summary["kappa"] == 1
    assert both["observer"].to_list() == pytest.approx(both["seconds"].to_list(), abs=0.01)
    tracks = pen_run.tracks.sort("time_s", "animal").collect()
    written = rows(export(pen_run, "mot", tmp_path, analyzed_only=True)[0].path)
    expected = tracks.select(pl.col("time_s") * 5 + 1, "animal", "x1", "y1").to_numpy()
    assert written[:, :4] == pytest.approx(expected, abs=0.001)
