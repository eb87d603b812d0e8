import numpy as np
import pytest
from ultralytics import YOLO

from lb_plugins import InputError
from lb_plugins.boxes import Detections, iou, one_per_animal
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.detection.detector import Detector


def test_finds_the_simulated_animals_at_the_trained_size(pen):
    detector, camera = Detector(WEIGHTS, None, None, None), Camera(pen)
    found, empty = detector([camera.frame(0), camera.floor])
    overlaps = iou(camera.boxes()[0], found.boxes)
    assert detector.image_size == 256
    assert (overlaps.max(1) > 0.7).all()
    assert found.classes[overlaps.argmax(1)].tolist() == pen.behavior[0].tolist()
    assert empty.boxes.shape == (0, 4)


def test_one_box_under_two_classes_is_one_animal():
    rows = [[0, 0, 10, 10, 0.6, 0], [0, 0, 10, 10, 0.8, 1], [8, 0, 18, 10, 0.3, 0]]
    assert one_per_animal(Detections.from_rows(rows)).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["yolo26n.yaml", "yolov8n-seg.yaml", "yolov8n-obb.yaml"])
def test_takes_other_ultralytics_models(tmp_path, name):
    YOLO(name).save(tmp_path / "stock.pt")
    (found,) = Detector(tmp_path / "stock.pt", None, "cpu", 64)([np.zeros((40, 60, 3), np.uint8)])
    assert found.boxes.shape == (len(found), 4)


def test_refuses_a_classifier(tmp_path):
    YOLO("yolov8n-cls.yaml").save(tmp_path / "other.pt")
    with pytest.raises(InputError, match="classify model"):
        Detector(tmp_path / "other.pt", None, None, None)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")
def test_a_dynamic_export_runs_at_its_own_size_unless_told_another(tmp_path):
    (tmp_path / "tiny.yaml").write_text(
        "nc: 1\nbackbone: [[-1, 1, Conv, [8, 3, 2]]]\nhead: [[[0], 1, Detect, [nc]]]"
    )
    YOLO(tmp_path / "tiny.yaml").save(tmp_path / "tiny.pt")
    YOLO(tmp_path / "tiny.pt").export(format="torchscript", imgsz=[64, 96], dynamic=True)
    own, told = (Detector(tmp_path / "tiny.torchscript", None, "cpu", size) for size in (None, 128))
    own([np.zeros((40, 60, 3), np.uint8)])
    assert [own.input_size, own._model.predictor.imgsz, told.input_size] == [(96, 64), [64, 96], (128, 128)]
