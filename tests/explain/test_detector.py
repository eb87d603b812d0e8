import numpy as np
import pytest
import torch
from PIL import Image
from ultralytics.nn.tasks import DetectionModel

from lb_plugins import InputError
from lb_plugins.demo import WEIGHTS
from lb_plugins.detection.detector import Detector
from lb_plugins.explain.detector import explain_detector
from lb_plugins.explain.evidence import ClassEvidence
from lb_plugins.explain.heat import METHODS, heat_maps
from lb_plugins.video.reader import Video


@pytest.fixture(scope="module")
def image(pen_video):
    return next(Video(pen_video).stills(1))[1]


def test_the_command_draws_both_methods_on_frames_spread_over_a_video(command, pen_video, tmp_path):
    command("lb", "explain", WEIGHTS, pen_video, "--frames", "2")
    parts = [path.stem.split("_") for path in (tmp_path / "simulated-explained").iterdir()]
    assert {part[1] for part in parts} == {"0.00s", "6.00s"} and {part[3] for part in parts} == set(METHODS)


def test_heat_lies_on_the_animals_of_the_class(image):
    detector, evidence = Detector(WEIGHTS, None, "cpu", None), ClassEvidence(WEIGHTS, 0.25, None)
    (found,) = detector([image])
    tensor, inside = evidence.prepare(image, detector.image_size)
    for _, (heat,) in heat_maps(evidence, evidence.layers, tensor, found.classes[0], list(METHODS)):
        heat = np.asarray(Image.fromarray(heat[inside]).resize(image.shape[1::-1]))
        on_animals = np.zeros(heat.shape, bool)
        for x1, y1, x2, y2 in found[found.classes == found.classes[0]].boxes.astype(int):
            on_animals[y1:y2, x1:x2] = True
        assert heat[on_animals].mean() > 1.5 * heat[~on_animals].mean()


@pytest.mark.parametrize(
    "name", ["yolo11n_scsa_wfu_wt.yaml", "yolov8n_bif_dsc.yaml", "yolo26n.yaml", "yolo11n-seg.yaml"]
)
def test_other_detectors_give_a_map(name, lively, image, tmp_path):
    torch.save({"model": lively(name)}, tmp_path / "model.pt")
    evidence = ClassEvidence(tmp_path / "model.pt", 0, None)
    tensor, _ = evidence.prepare(image, 96)
    ((_, heat),) = heat_maps(evidence, evidence.layers, tensor, 0, ["gradcam++"])
    assert heat.shape == (1, 64, 96) and heat.max() == pytest.approx(1, abs=0.01)


def test_a_grayscale_detector_gets_one_channel(image, tmp_path):
    torch.save({"model": DetectionModel("yolov8n.yaml", ch=1, verbose=False)}, tmp_path / "model.pt")
    evidence = ClassEvidence(tmp_path / "model.pt", 0, None)
    assert evidence(evidence.prepare(image, 96)[0]).shape == (1, 80)


def test_pictures_of_one_name_do_not_overwrite_each_other(image, tmp_path):
    for day in "ab":
        (tmp_path / "in" / day).mkdir(parents=True)
        Image.fromarray(image[..., ::-1]).save(tmp_path / "in" / day / "牛 1.PNG")
    written = explain_detector(WEIGHTS, tmp_path / "in", tmp_path / "out", method="Grad-CAM", layers=[6])
    assert len(written) % 2 == 0 and sorted(written) == sorted((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": [10]}, "several outputs"),
        ({"layers": [99]}, "0 to 13"),
        ({"method": "lime"}, "no method"),
        ({"conf": 1}, "finds nothing"),
        ({"frames": 0}, "frames must be"),
    ],
)
def test_mistakes_are_named(options, message, pen_video, tmp_path):
    with pytest.raises(InputError, match=message):
        explain_detector(WEIGHTS, pen_video, tmp_path, **options)
