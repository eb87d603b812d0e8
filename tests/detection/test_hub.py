import json
import shutil
import socket
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from PIL import Image
from safetensors.torch import load_file, save_file
from ultralytics import YOLO

from lb_plugins import InputError, analyze
from lb_plugins.analysis import journal
from lb_plugins.boxes import iou
from lb_plugins.datasets.prelabel import prelabel
from lb_plugins.detection.choosing import Weights, find_weights, load_detector

NAME, REVISION = "farm/tiny-v1.5", "ab" * 20
PICTURE = np.random.default_rng(0).integers(0, [80, 160, 255], (48, 80, 3), np.uint8)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A random DETR that takes everything for a cow."""
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor, ResNetConfig

    torch.manual_seed(0)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    config = DetrConfig(
        backbone_config=backbone, d_model=16, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=16,
        decoder_ffn_dim=16, num_queries=6, init_std=0.3, id2label={0: "person", 1: "cow", 2: "bench"},
    )  # fmt: skip
    model, folder = DetrForObjectDetection(config), tmp_path_factory.mktemp("detr")
    model.class_labels_classifier.bias.data[1] = 5
    model.save_pretrained(folder)
    DetrImageProcessor(size={"shortest_edge": 48, "longest_edge": 64}).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def downloads(saved, tmp_path, monkeypatch):
    """Stands in for the hub, which has `saved` as NAME. Lists the files asked for; nothing may connect."""
    asked, connections, repository = [], [], tmp_path / "cache" / f"models--{NAME.replace('/', '--')}"

    def download(name, file, revision):
        asked.append(file)
        assert constants.HF_HUB_DISABLE_TELEMETRY
        if name != NAME:
            raise OSError("Not found")
        for inner in "refs", f"snapshots/{REVISION}":
            (repository / inner).mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(REVISION)
        return shutil.copy(saved / file, repository / "snapshots" / REVISION)

    def connect(*arguments, **options):
        connections.append(arguments)
        raise OSError

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(socket, "getaddrinfo", connect)
    monkeypatch.setattr(socket.socket, "connect", connect)
    yield asked
    assert not connections


def changed(saved, **config):
    folder = shutil.copytree(saved, Path("changed"))
    (folder / "config.json").write_text(json.dumps(json.loads((saved / "config.json").read_text()) | config))
    return Weights(folder)


def test_gives_the_boxes_of_transformers_own_pipeline(saved, capfd):
    from transformers import pipeline

    detector = load_detector(find_weights(saved), ["cow"], "cpu", None)
    (found,) = detector([PICTURE])
    assert capfd.readouterr() == ("", "")
    theirs = pipeline("object-detection", str(saved), device="cpu", use_kernels=False)
    best = max(theirs(Image.fromarray(PICTURE[..., ::-1]), threshold=0.1), key=lambda box: box["score"])
    assert (detector.names, detector.image_size) == ({1: "cow"}, 64)
    assert found.scores[0] == pytest.approx(best["score"], abs=1e-6)
    assert found.boxes[0] == pytest.approx(np.clip([*best["box"].values()], 0, [80, 48] * 2), abs=1)
    assert (np.triu(iou(found.boxes, found.boxes), 1) <= 0.7).all()

    (larger,) = load_detector(Weights(saved), ["cow"], "cpu", 128)([PICTURE])
    assert larger.scores[0] != found.scores[0]
    assert not len(load_detector(Weights(saved), ["bench"], "cpu", None)([PICTURE])[0])


def test_a_model_of_things_at_large_needs_classes(saved, tmp_path):
    with pytest.raises(InputError, match=r"3 kinds of thing.*--classes cow"):
        load_detector(Weights(saved), None, "cpu", None)
    with pytest.raises(InputError, match=r"no class 'pig'\. Its classes are: person, cow, bench"):
        load_detector(Weights(saved), ["pig"], "cpu", None)
    YOLO("yolov8n.yaml").save(tmp_path / "stock.pt")
    with pytest.raises(InputError, match="80 kinds of thing"):
        load_detector(Weights(tmp_path / "stock.pt"), None, "cpu", 32)


def test_a_run_downloads_once_resumes_and_records_its_model(downloads, pen_video, monkeypatch):
    def dying(stage, done_s, total_s):
        if done_s > 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "LONGEST_UNSAVED_S", 0)
    options = {"model": Path(NAME), "classes": "cow", "fps": 1, "animals": 1}
    with pytest.raises(KeyboardInterrupt):
        analyze(pen_video, out="run", **options, progress=dying)
    assert list(Path("run/unfinished/frames").iterdir())
    run = analyze(pen_video, out="run", **options)
    assert downloads == ["config.json", "preprocessor_config.json", "model.safetensors"]
    assert run.info["model"] == {"path": NAME, "revision": REVISION, "sha256": run.info["request"]["model"]}
    assert run.info["behaviors"] == {"detector": ["cow"]} and run.info["versions"]["transformers"]
    assert run.scan("detections.parquet").collect()["time_s"].n_unique() == 12
    assert "tiny-v1.5" in (run.folder / "report.html").read_text(encoding="utf-8")


def test_proposed_labels_name_the_model():
    Image.fromarray(PICTURE).save("a.png")
    prelabel(Path(), NAME, classes=["cow"])
    content = json.loads(Path("a.json").read_text())
    assert content["flags"] == {f"model-labelled by {NAME}": True}
    assert {shape["label"] for shape in content["shapes"]} == {"cow"}


@pytest.mark.parametrize(
    "model",
    ["runs/best.pt", "rnus/best.ptt", "a/b.onnx", "a/b_openvino_model", "runs/detr", "a/best", "here/detr",
     "./a/detr", "../detr", "~/detr", "a/b/detr", "detr"],
)  # fmt: skip
def test_a_mistyped_path_is_not_asked_of_the_hub(model, downloads):
    Path("here").mkdir()
    with pytest.raises(InputError, match="does not exist"):
        load_detector(find_weights(model), None, "cpu", None)
    assert not downloads


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match=r"farm/other is no file or folder here.*Not found"):
        find_weights("farm/other")


def test_code_that_comes_with_a_model_is_not_run(saved):
    weights = changed(saved, model_type="own", auto_map={"AutoConfig": "own.Config"})
    (weights.path / "own.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match="never run"):
        load_detector(weights, ["cow"], "cpu", None)
    assert not Path("ran").exists()


def test_a_backbone_is_not_looked_up_on_the_hub(saved):
    weights = changed(saved, model_type="rt_detr", backbone="farm/backbone", backbone_config=None)
    with pytest.raises(InputError, match="offline"):
        load_detector(weights, ["cow"], "cpu", None)


def test_weights_must_be_whole(saved):
    weights = changed(saved)
    tensors = load_file(saved / "model.safetensors")
    del tensors["class_labels_classifier.bias"]
    save_file(tensors, weights.path / "model.safetensors")
    with pytest.raises(InputError, match="no weights for class_labels_classifier"):
        load_detector(weights, ["cow"], "cpu", None)
    (weights.path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="changed is not a model that transformers can run"):
        load_detector(weights, ["cow"], "cpu", None)
