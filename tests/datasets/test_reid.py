import json
import shutil

import numpy as np
import polars as pl
import pytest
from boxmot.reid.datasets.market1501 import Market1501
from PIL import Image

from lb_plugins import InputError
from lb_plugins.datasets.crops import from_run
from lb_plugins.datasets.reid import write_reid_dataset
from lb_plugins.demo.camera import Camera
from lb_plugins.runs.folder import Run
from lb_plugins.tracking.identity import longest_sure_stretches


def folders(root, counts):
    for animal, count in enumerate(counts):
        (root / f"cow {animal}").mkdir(parents=True)
        (root / f"cow {animal}" / "Thumbs.db").touch()
        for index in range(count):
            Image.new("RGBA", (20, 10), (animal, 0, 0)).save(root / f"cow {animal}" / f"{index}.PNG")
    return root


def test_many_animals_are_split_by_animal_and_boxmot_reads_them(command, tmp_path):
    command("lb", "dataset", "reid", folders(tmp_path / "in", [6] * 12 + [2]), "--out", "out")
    table = pl.read_csv(tmp_path / "out" / "identities.csv")
    assert table["name"].to_list() == [f"cow {animal}" for animal in range(13)]
    assert (
        sorted(table.drop("identity", "name").rows())
        == [(0, 0, 0, 2)] + [(0, 2, 4, 0)] * 3 + [(6, 0, 0, 0)] * 9
    )
    data = Market1501(str(tmp_path / "out"))
    assert [len(split.samples) for split in (data.train, data.query, data.gallery)] == [54, 6, 12]


def labels(pen, path, line):
    boxes = Camera(pen).boxes().round().astype(int)
    path.write_text(
        "\n".join(line(frame, animal, *boxes[frame, animal]) for frame, animal in np.ndindex(60, 4))
    )
    return path


def test_mot_and_darklabel_labels_give_the_same_crops(pen, pen_video, tmp_path):
    mot = labels(
        pen, tmp_path / "gt.txt", lambda f, a, x, y, u, v: f"{f + 1},{a + 1},{x},{y},{u - x},{v - y},1,1,1"
    )
    dark = labels(pen, tmp_path / "dark.csv", lambda f, a, x, y, u, v: f"pig,{a},{f},{x},{y},{u},{v}")
    write_reid_dataset(pen_video, tmp_path / "a", mot, per_animal=8)
    write_reid_dataset(
        pen_video, tmp_path / "b", dark, ["cname", "id", "fn", "x1", "y1", "x2", "y2"], per_animal=8
    )
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.jpg")} for name in "ab")
    assert a == b and len(a) == 32
    with Image.open(tmp_path / "a" / "bounding_box_train" / "0001_c1s1_000000_00.jpg") as crop:
        stripe = np.abs(np.asarray(crop) - [30, 70, 200]).sum(2) < 60  # The first simulated animal's mark.
    assert stripe.sum() > 100


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda f, a, *box: f"{f},{a},{a * 50},0,40,40", "give --columns"),
        (lambda f, a, *box: f"{f + 1},-1,0,0,40,40", "no identity"),
        (lambda f, a, *box: f"{f + 1},{a % 2},{a * 50},0,40,40", "has the id 0 twice"),
        (lambda f, a, *box: f"{f + 50},{a},{a * 50},0,40,40", "frames that the video does not have"),
        (lambda f, a, *box: f"{f + 1},{a},{a * 500},0,40,40", "outside the picture"),
    ],
)
def test_labels_that_do_not_fit_are_refused_and_leave_nothing(pen, pen_video, tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        write_reid_dataset(pen_video, tmp_path / "out", labels(pen, tmp_path / "gt.txt", line))
    assert not (tmp_path / "out").exists()


def test_crops_do_not_reach_over_a_swap_that_a_person_found(pen_run, tmp_path):
    folder = shutil.copytree(pen_run.folder, tmp_path / "run")
    corrections = {"swaps": [{"animals": [1, 2], "from": "6.0"}]}
    (folder / "run.json").write_text(json.dumps(pen_run.info | {"corrections": corrections}))
    before, after = (sum(name in "12" for name, _ in from_run(run, 100)) for run in (pen_run, Run(folder)))
    assert after <= 12 < before


def test_a_broken_picture_is_named(tmp_path):
    (folders(tmp_path / "in", [4, 4]) / "cow 1" / "bad.jpg").write_text("no")
    with pytest.raises(InputError, match=r"bad\.jpg"):
        write_reid_dataset(tmp_path / "in", tmp_path / "out")


def test_a_runs_stretches_avoid_doubts_and_share_an_instant():
    doubts = pl.DataFrame({"time_s": [20.0, 80.0], "animal": [1, 2], "other": [2, None]})
    assert longest_sure_stretches(doubts, 3, 0, 100).rows() == [(1, 25, 100), (2, 25, 75), (3, 0, 100)]
