import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from lb_plugins import InputError
from lb_plugins.boxes import iou
from lb_plugins.cli.main import app
from lb_plugins.datasets.prelabel import prelabel
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.formats.cvat import cvat_pictures
from lb_plugins.formats.labelme import labelme_picture


@pytest.fixture
def truth(pen, tmp_path):
    """Saves the pen, the pen as a phone on its side would, and the empty pen. Gives the animals' boxes."""
    camera, exif = Camera(pen), Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "phone").mkdir()
    Image.fromarray(camera.frame(0)[..., ::-1]).save(tmp_path / "a_t000001.50s.png")
    Image.fromarray(np.rot90(camera.frame(0)[..., ::-1])).save(tmp_path / "phone" / "牛.jpg", exif=exif)
    Image.fromarray(camera.floor[..., ::-1].astype(np.uint8)).save(tmp_path / "empty.png")
    return camera.boxes()[0]


def assert_found(picture, truth):
    assert len(picture.boxes) == len(truth) and (iou(truth, picture.edges).max(1) > 0.7).all()
    assert picture.model == str(WEIGHTS)


def test_writes_marked_labelme_files_and_reports_a_broken_picture(truth, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"nothing")
    result = CliRunner().invoke(app, ["dataset", "prelabel", str(tmp_path), "--model", str(WEIGHTS)])
    assert "broken.jpg is not a picture" in result.stderr
    assert "model-labelled: 3 (1 with no box)" in result.stdout
    for name in "a_t000001.50s.png", "phone/牛.jpg":
        picture = labelme_picture(json.loads((tmp_path / name).with_suffix(".json").read_bytes()))
        assert_found(picture, truth)
        assert picture.image == (tmp_path / name).name
    assert not (tmp_path / "broken.json").exists() and not list(tmp_path.rglob(".*"))


def test_writes_one_cvat_file_once(truth, tmp_path):
    prelabel(tmp_path, WEIGHTS, format="cvat")
    pictures = cvat_pictures(ElementTree.parse(tmp_path / "annotations.xml").getroot())
    assert [picture.image for picture in pictures] == ["a_t000001.50s.png", "empty.png", "phone/牛.jpg"]
    assert_found(pictures[2], truth)
    with pytest.raises(InputError, match="never overwritten"):
        prelabel(tmp_path, WEIGHTS, format="cvat")


def test_labels_are_kept_even_if_saved_meanwhile(truth, tmp_path):
    own = [tmp_path / name for name in ("a_t000001.50s.json", "phone/牛.xml", "empty.json")]
    for path in own[:2]:
        path.write_text("mine")
    assert prelabel(tmp_path, WEIGHTS, progress=lambda *_: own[2].write_text("mine")).kept == 2
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert not (tmp_path / "phone" / "牛.json").exists()


def test_refusals(truth, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "empty.jpg").touch()
    for folder, options, message in [
        (".", {}, r"share the label file .*empty\.json"),
        ("none", {}, "holds no pictures"),
        ("empty.png", {}, "not a folder"),
        ("phone", {"format": "voc"}, "labelme or cvat"),
        ("phone", {"confidence": 50}, "from 0.1 to 1"),
        ("phone", {"classes": ["cow"]}, "no class 'cow'"),
    ]:
        with pytest.raises(InputError, match=message):
            prelabel(tmp_path / folder, WEIGHTS, **options)
    assert not list(tmp_path.rglob("*.json"))
