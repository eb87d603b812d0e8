import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from ultralytics import YOLO

from lb_plugins import analyze
from lb_plugins.boxes import iou
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import HEIGHT, LYING, STANDING, WIDTH, SimulatedPen
from lb_plugins.demo.run import film
from lb_plugins.detection.compiled import load_compiled
from lb_plugins.detection.compiling import compile_detector
from lb_plugins.detection.decoding import all_rows, confident_rows
from lb_plugins.detection.detector import Detector
from lb_plugins.detection.stillness import stand_ins
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video


def assert_same_boxes(weights, image, image_size, classes=None):
    fast = load_compiled(weights, classes, image_size, image.shape[1::-1], 2)
    (got,), (expected,) = (
        fast([cv2.resize(image, fast.takes)]),
        Detector(weights, classes, "cpu", image_size)([image]),
    )
    with ThreadPoolExecutor(2) as pool:
        again = pool.map(fast, [[cv2.resize(image, fast.takes)]] * 4)
        assert all(np.array_equal(own.scores, got.scores) for (own,) in again)
    assert len(got) == len(expected) > 0 and np.allclose(got.scores, expected.scores, atol=1e-3)
    assert np.abs(got.boxes[:, None] - expected.boxes).max(2).min(1).max() < 1
    assert (got.classes == expected.classes[iou(got.boxes, expected.boxes).argmax(1)]).all()


def test_maca_net_with_its_own_scans_gives_pytorchs_boxes(pen):
    assert_same_boxes(WEIGHTS, Camera(pen).frame(0), None, ["standing"])


@pytest.mark.parametrize("name", ["yolov8n_bif_dsc", "yolo11n_scsa_wfu_wt", "yolo26n", "yolov8n-seg"])
def test_other_models_on_an_upright_frame(name, lively, pen, tmp_path):
    model = YOLO(f"{name}.yaml")
    model.model.load_state_dict(lively(f"{name}.yaml").state_dict())
    for module in model.model.model[-1].modules():
        if (
            isinstance(module, torch.nn.Conv2d)
            and module.bias is not None
            and module.out_channels == model.model.model[-1].nc
        ):
            module.bias.data[:] = -2 - 0.01 * torch.arange(module.out_channels)
    model.ckpt = {}
    model.save(tmp_path / "model.pt")
    assert_same_boxes(tmp_path / "model.pt", np.ascontiguousarray(Camera(pen).frame(0)[:, :200]), 96)


def test_boxes_decoded_at_a_few_cells_are_those_decoded_at_all(lively):
    network = lively("yolov8n.yaml").fuse(verbose=False)
    with torch.inference_mode():
        outputs = network(torch.rand(1, 3, 64, 96))
        rows = all_rows(network.model[-1], outputs)
        for least in [*rows[:, 4].sort().values[::9], rows[:, 4].max()]:
            few = confident_rows(network.model[-1], outputs, least + 1e-9)
            torch.testing.assert_close(few, rows[rows[:, 4] > least + 1e-9], atol=1e-3, rtol=0)


def test_an_empty_pen_between_full_ones(pen):
    fast, full = load_compiled(WEIGHTS, None, None, (WIDTH, HEIGHT), 1), Camera(pen).frame(0)
    full = cv2.resize(full, fast.takes)
    before, empty, after = fast([full, np.full_like(full, 114), full])
    assert len(empty) == 0 and len(before) >= 4 and np.array_equal(before.boxes, after.boxes)


def test_a_cached_model_needs_no_torch_and_opens_no_socket(pen_run, pen_video, command):
    script = f"""
import sys, lb_plugins
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
run = lb_plugins.analyze({str(pen_video)!r}, model={str(WEIGHTS)!r}, out="run", animals=4)
assert not {{"torch", "ultralytics", "openvino_telemetry"}} & set(sys.modules)
print(run.info["settings"]["runtime"], run.bouts.write_json())
"""
    runtime, bouts = command("python", "-c", script, CI="", LB_PLUGINS_CORES=1).stdout.split(" ", 1)
    assert runtime == "openvino" and json.loads(bouts) == json.loads(pen_run.bouts.write_json())


def test_the_plain_path_gives_the_same_budgets(pen_run, pen_video, tmp_path):
    plain = analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4, plain=True)
    assert plain.info["settings"]["runtime"] == "pytorch"
    assert np.allclose(plain.budget["seconds"], pen_run.budget["seconds"], atol=0.21)


def test_a_short_bout_in_a_still_pen_survives(tmp_path):
    postures = np.where((np.arange(30) >= 12) & (np.arange(30) < 18), STANDING, LYING)[:, None]
    video = film(
        SimulatedPen(0, 5, False, np.full((30, 1, 2), 160.0), np.zeros((30, 1)), postures), tmp_path / "a.mp4"
    )
    run = analyze(video, model=WEIGHTS, out=tmp_path / "run")
    assert run.bouts.select("behavior", "start_s").rows() == [("lying", 0), ("standing", 2.4), ("lying", 3.6)]
    assert run.scan("detections.parquet").collect()["confidence"].n_unique() <= 12


def test_a_flicker_of_the_detector_is_not_stretched_into_a_bout(tmp_path):
    """A posture on the border between two classes, which changes too little to count."""
    place = (np.full((1, 1, 2), 160.0), np.zeros((1, 1)))
    lying, standing = (
        Camera(SimulatedPen(0, 5, False, *place, np.full((1, 1), own))).frame(0) for own in (LYING, STANDING)
    )
    shares = np.where(np.isin(np.arange(30), [10, 20]), 0.70, 0.57)
    frames = ((lying * (1 - share) + standing * share).astype(np.uint8) for share in shares)
    write_video(tmp_path / "a.mp4", zip(np.arange(30) / 5, frames, strict=True), (WIDTH, HEIGHT), 5)
    run = analyze(tmp_path / "a.mp4", model=WEIGHTS, out=tmp_path / "run", animals=1)
    found = run.scan("detections.parquet").collect()
    assert found.filter(detected_as="standing")["time_s"].to_list() == [2, 4]
    assert run.bouts["behavior"].to_list() == ["lying"] and found["confidence"].n_unique() < 30


class Brightened(torch.nn.Module):
    def forward(self, x):
        return x * 0.5 / float(x.mean())


def test_a_layer_that_tracing_would_freeze_runs_in_pytorch(tmp_path):
    detector = Detector(WEIGHTS, None, "cpu", 64)
    first = detector.network.model[0]
    first.conv = torch.nn.Sequential(Brightened(), first.conv)
    compile_detector(detector, (64, 64), tmp_path)
    assert "differ from PyTorch's" in (tmp_path / "facts.json").read_text()


def test_a_damaged_cache_is_compiled_again(pen, tmp_path, monkeypatch):
    monkeypatch.setenv("LB_PLUGINS_CACHE", str(tmp_path))
    weights = Path(__file__).parents[1] / "stored" / "0.1.0" / "detector.pt"
    load_compiled(weights, None, None, (WIDTH, HEIGHT), 1)
    (graph,) = tmp_path.glob("*/graph.bin")
    graph.write_bytes(bytes(graph.stat().st_size))
    assert_same_boxes(weights, Camera(pen).frame(0), None)
    assert any(graph.read_bytes())


def test_a_small_change_counts_in_the_dark_and_noise_does_not(pen):
    night = Camera(pen).frame(0) // 6
    noisy = (night + np.random.default_rng(0).integers(0, 2, night.shape)).astype(np.uint8)
    moved = night.copy()
    moved[100:118, 100:118] += 15
    assert stand_ins([0, 0.2, 0.4, 0.6, 1.4], [night, noisy, moved, moved, moved], 0.9) == [0, 0, 2, 2, 4]


def test_frames_are_scaled_as_ultralytics_scales_them(pen_video):
    frame, size = next(Video(pen_video).decoded()), (WIDTH // 3, HEIGHT // 3)
    assert np.array_equal(frame.picture(size), cv2.resize(frame.picture(), size))
