import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.errors import InputError
from lb_plugins.formats.coco import coco_pictures
from lb_plugins.formats.cvat import cvat_pictures, write_cvat
from lb_plugins.formats.labelled import Box, Labelled, split_named
from lb_plugins.formats.labelme import labelme_picture, write_labelme
from lb_plugins.formats.voc import voc_picture
from lb_plugins.formats.yolo import Description, read_data_yaml, read_yolo, write_data_yaml, write_yolo

TWINS = Path(__file__).parents[3] / "shared/data/formats/labelme/bbox_detection"
NAMES = ["lying", "no", "007", "趴卧", "a: <b> & 'c'", "=1+1"]
points = st.tuples(st.integers(0, 640), st.integers(0, 360))
boxes = st.lists(st.builds(Box.around, st.sampled_from(NAMES), st.tuples(points, points)), max_size=4)


@given(boxes, st.sampled_from([None, "org/detr <50>"]))
def test_what_is_written_is_read_back(tmp_path_factory, boxes, model):
    path, picture = tmp_path_factory.getbasetemp() / "labels", Labelled("猪 1.jpg", (640, 360), boxes, model)
    write_labelme(picture, path)
    assert labelme_picture(json.loads(path.read_bytes())) == picture
    write_cvat([picture], path)
    assert cvat_pictures(ElementTree.parse(path).getroot()) == [picture]
    write_data_yaml(NAMES, {}, path)
    description = read_data_yaml(path)
    write_yolo(boxes, (640, 360), {name: at for at, name in enumerate(NAMES)}, path)
    read = read_yolo(path, description)
    assert [box.label for box in read.boxes] == [box.label for box in boxes]
    assert read.edges * ([640, 360] * 2) == pytest.approx(picture.edges, abs=1e-3)


@pytest.mark.skipif(not TWINS.exists(), reason="needs the shared data")
def test_labelme_boxes_equal_their_voc_twins():
    paths = sorted(TWINS.glob("data_annotated/*.json"))
    assert len(paths) == 3
    for path in paths:
        twin = ElementTree.parse(TWINS / "data_dataset_voc/Annotations" / f"{path.stem}.xml")
        assert labelme_picture(json.loads(path.read_bytes())) == voc_picture(twin.getroot())


def test_labelme_shapes_of_every_kind():
    def shape(kind, points, group=None):
        return {"label": "pig", "shape_type": kind, "points": points, "group_id": group}

    shapes = [
        shape("rectangle", [[30, 40], [10, 20]], 1),
        shape("rectangle", [[1, 2], [3, 4]], 1),
        shape("circle", [[50, 50], [53, 54]]),
        shape("polygon", [[0, 0], [5, 0], [5, 5]], 2),
        shape("polygon", [[8, 8], [9, 8], [9, 12]], 2),
        shape("point", [[1, 1]]),
    ]
    picture = labelme_picture(
        {"shapes": shapes, "imagePath": "..\\a.jpg", "flags": {"model-labelled by x": False}}
    )
    assert picture.edges.round(6).tolist() == [
        [10, 20, 30, 40],
        [1, 2, 3, 4],
        [45, 45, 55, 55],
        [0, 0, 9, 12],
    ]
    assert (picture.image, picture.others, picture.model) == ("../a.jpg", ["point"], None)


def test_cvat_turned_shapes_and_attributes():
    root = ElementTree.fromstring(
        """<annotations><image name="a.jpg" width="99" height="99" subset="Validation">
        <box label="pig" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90">
          <attribute name="behavior">lying</attribute></box>
        <ellipse label="feeder" cx="50" cy="50" rx="20" ry="5" rotation="90"/>
        <mask label="feeder" left="1" top="2" width="3" height="4" rle="0, 12" source="auto"/>
        </image></annotations>"""
    )
    (picture,) = cvat_pictures(root, "behavior")
    assert picture.edges == pytest.approx(np.array([[20, 10, 40, 50], [45, 30, 55, 70], [1, 2, 4, 6]]))
    assert [box.label for box in picture.boxes] == ["lying", "feeder", "feeder"]
    assert picture.split == "val" and picture.model


def test_coco_crowds_outlines_and_stray_annotations():
    content = {
        "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
        "categories": [{"id": 3, "name": "pig"}],
        "annotations": [
            {"image_id": 7, "category_id": 3, "bbox": [], "segmentation": [[1, 2, 5, 2, 5, 9]]},
            {"image_id": 7, "category_id": 3, "bbox": [1, 1, 50, 50], "iscrowd": 1},
        ],
    }
    first, second = coco_pictures(content)
    assert (first.boxes, first.others, second.boxes) == ([Box("pig", 1, 2, 5, 9)], ["crowd"], [])
    content["annotations"][0]["image_id"] = 9
    with pytest.raises(ValueError, match="image_id 9"):
        coco_pictures(content)


@pytest.mark.parametrize(
    ("row", "keypoints", "expected"),
    [
        ("0 .2 .4 .6 .4 .6 .8", False, [0.2, 0.4, 0.6, 0.8]),
        ("0 .4 .6 .4 .4 .9 .9 2", True, [0.2, 0.4, 0.6, 0.8]),
        ("\ufeff0.0\t.4 .6 .4 .4 .87\r\n", None, [0.2, 0.4, 0.6, 0.8]),
        ("0 .2 .4 .6 .4 .6 .8", None, "outline or keypoints"),
        ("0 40 60 40 40", None, "pixels"),
        ("1 .4 .6 .4 .4", None, "no class 1"),
        ("0 .4 nan .4 .4", None, "not a number"),
        ("0 0,4 0,6 0,4 0,4", None, "line 1"),
    ],
)
def test_yolo_rows(tmp_path, row, keypoints, expected):
    (path := tmp_path / "a.txt").write_text(row, encoding="utf-8")
    description = Description(tmp_path / "data.yaml", {0: "pig"}, [], keypoints)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_yolo(path, description)
    else:
        assert read_yolo(path, description).edges[0] == pytest.approx(expected)


def test_names_of_splits():
    names = ["valid", "instances_val2017", "obj_Train_data", "test", "interval", "latest", "trainval"]
    assert [split_named([name]) for name in names] == ["val", "val", "train", "test", None, None, None]
