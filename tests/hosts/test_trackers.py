import time

import numpy as np
import pytest
from boxmot import create_tracker
from boxmot.trackers import TrackerSpec
from ultralytics import YOLO

from lb_plugins.demo import WEIGHTS
from lb_plugins.video.writer import write_video

every_tracker = pytest.mark.parametrize("name", ["herdsort", "extremeid"])


@every_tracker
@pytest.mark.parametrize("reid", [False, True])
def test_stock_boxmot_track(command, tmp_path, pen_video, reid_weights, name, reid):
    (tmp_path / "pen.yaml").write_text("animals: 4")
    options = ["--reid", reid_weights, "--tracker-config", "pen.yaml"] if reid else []
    command("boxmot", "track", "--tracker", name, "--detector", WEIGHTS, "--source", pen_video, "--save-txt",
            *options)  # fmt: skip
    rows = np.loadtxt(tmp_path / "runs" / "exp" / "tracks.txt", delimiter=",")
    assert set(rows[:, 1]) == {1, 2, 3, 4} and len(rows) > 190


@every_tracker
def test_boxmots_factory_gives_one_animal_per_box_whatever_its_class(name):
    tracker = create_tracker(TrackerSpec(name, per_class=True))
    assert tracker.update(np.zeros((0, 6), np.float32)).shape == (0, 8)
    for frame in range(60):
        rows = np.array([[0, 0, 50, 50, 0.6, frame % 2], [0, 0, 50, 50, 0.9, 1 - frame % 2]], np.float32)
        tracks = tracker.update(rows)
    assert tracks[:, 4:].tolist() == [[1, pytest.approx(0.9), 0, 1]]


def test_boxmot_embeds_only_what_herdsort_asks_for():
    from boxmot.trackers.registry import get_tracker_class

    class Counting:
        boxes = 0

        def get_features(self, boxes, image):
            self.boxes += len(boxes)
            return np.ones((len(boxes), 4))

    network = Counting()
    tracker = get_tracker_class("herdsort")(animals=1, reid_model=network)
    for frame in range(300):
        tracker.update(
            np.array([[0, 0, 9, 9, 0.9, 0]], np.float32), np.zeros((9, 9, 3), np.uint8), timestamp_s=frame / 5
        )
    assert 6 <= network.boxes <= 12


@every_tracker
def test_stock_yolo_track(command, tmp_path, pen_video, name):
    command("yolo", "track", f"model={WEIGHTS}", f"source={pen_video}", f"tracker={name}.yaml", "save=False",
            "save_txt", f"project={tmp_path}")  # fmt: skip
    lines = [line for path in tmp_path.glob("track/labels/*.txt") for line in path.read_text().splitlines()]
    assert {line.split()[5] for line in lines} == {"1", "2", "3", "4"} and len(lines) > 190


def test_yolo_track_takes_settings_and_the_videos_rate(tmp_path, pen_video, reid_weights):
    (tmp_path / "mine.yaml").write_text(f"tracker_type: herdsort\nanimals: 3\nreid: {reid_weights}")
    model = YOLO(WEIGHTS)
    results = model.track(pen_video, tracker=tmp_path / "mine.yaml", vid_stride=2, verbose=False)
    assert sorted(results[-1].boxes.id.tolist()) == [1, 2, 3]
    assert model.predictor.trackers[0]._rows._time_s == pytest.approx(11.6)


def test_train_reid_learns_in_a_pen_smaller_than_a_batch(reid_weights):
    import torch

    checkpoint = torch.load(reid_weights, weights_only=False)
    assert checkpoint["state_dict"]["neck.1.num_batches_tracked"] >= 12
    assert checkpoint["optimizer"]["param_groups"][0]["momentum"] == 0.92


def test_yolo_track_times_each_stream_by_its_own_rate_or_by_the_clock_if_frames_are_dropped(tmp_path):
    for fps in 2, 500:
        frames = [(number / fps, np.zeros((32, 32, 3), np.uint8)) for number in range(4)]
        write_video(tmp_path / f"{fps}.mp4", frames, (32, 32), fps)
    (tmp_path / "pens.streams").write_text(f"{tmp_path / '2.mp4'}\n{tmp_path / '500.mp4'}")
    (tmp_path / "tiny.yaml").write_text(
        "nc: 1\nbackbone: [[-1, 1, Conv, [8, 3, 2]]]\nhead: [[[0], 1, Detect, [nc]]]"
    )
    model = YOLO(tmp_path / "tiny.yaml")
    model.track(tmp_path / "pens.streams", tracker="extremeid.yaml", imgsz=32, stream_buffer=True)
    slow, fast = model.predictor.trackers
    assert [slow._rows._time_s, fast._rows._time_s] == pytest.approx([3 / 2, 3 / 500])
    model.predictor.args.stream_buffer = False
    time.sleep(0.05)
    assert fast._frame_s() >= 0.05


def test_a_reid_config_changes_only_what_it_names(tmp_path):
    from boxmot.reid.training.presets import build_training_namespace

    (tmp_path / "bounding_box_train").mkdir()
    for number in range(24):
        (tmp_path / "bounding_box_train" / f"{number % 3}_c1_{number}.jpg").touch()
    (tmp_path / "mine.yaml").write_text("model_name: resnet18_reid\nepochs: 3\nlr: 0.5")
    typed = {"cfg": tmp_path / "mine.yaml", "data_dir": tmp_path, "lr": 0.25}
    got = build_training_namespace(typed, explicit_keys=typed)
    assert (got.epochs, got.lr, got.weight_decay, got.imgsz) == (3, 0.25, 1e-6, (256, 256))
    assert (got.p_ids, got.pk_steps_per_epoch) == (3, 2)
