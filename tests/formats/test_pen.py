import json

import numpy as np
import pytest

from lb_plugins import InputError
from lb_plugins.formats.pen import Pen, read_pen

CLEAN = """
outline: [[0, 0], [640, 0], [640, 360], [0, 360]]
zones:
  feeder: [[10, 10], [100, 50]]
floor:
  pixels: [[200, 0], [400, 0], [600, 300], [0, 300]]
  meters: [[0, 0], [3, 0], [3, 4], [0, 4]]
names: {1: "007", 2: "no"}
bouts:
  shortest_s: 90
rules:
  - behavior: walking
    faster_than: 0.5 m/s
"""


def read(folder, text, encoding="utf-8"):
    (folder / "pen.yaml").write_bytes(text.encode(encoding))
    pen = read_pen(folder / "pen.yaml", (640, 360))
    pen.require_names("pen.yaml", {"detector": ["lying"]}, 4)
    return pen


def test_reads_as_typed_and_survives_being_stored(tmp_path):
    pen = read(tmp_path, CLEAN)
    assert pen.names == {1: "007", 2: "no"} and len(pen.zones["feeder"]) == 4
    assert pen.floor.to_meters(np.array([[300, 75]]))[0] == pytest.approx([1.5, 2], abs=1e-4)
    assert Pen.model_validate(json.loads(json.dumps(pen.model_dump()))) == pen
    typed = (
        CLEAN.replace("zones", "Zones").replace('{1: "007", 2: "no"}', "[007, no]").replace(": 90", ": 1:30")
    )
    typed = typed.replace("0.5 m/s", "50,0cm/s").replace("\n", "\r\n") + "drawing:\n"
    assert read(tmp_path, typed, "utf-8-sig") == read(tmp_path, typed, "utf-16") == pen


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("zones:", "zone:", "no key 'zone'"),
        ("[100, 50]", "[100, x]", r"zones\.feeder\.2\.2: .*number"),
        ("[[10, 10], [100, 50]]", "[[0.1, 0.1], [0.5, 0.5]]", "zones.feeder: it encloses no area"),
        ("[100, 50]", "[1900, 50]", "zones.feeder: it lies outside"),
        ("[640, 360], [0, 360]", "[0, 360], [640, 360]", "outline: its sides cross"),
        ("[3, 4], [0, 4]", "[0, 4], [3, 4]", "floor: .*same order"),
        ("0.5 m/s", "0.5", "rules.1.faster_than: give a number and one of"),
        ("faster_than: 0.5 m/s", "zone: trough", "rules.1.zone: there is no 'trough'"),
        (": 90", ": {lieing: 5}", "bouts.shortest_s: there is no 'lieing'"),
        ('2: "no"', '9: "no"', "names.9"),
        ('"no"', '"007"', "names: two animals"),
        ("  feeder", "  feeder: []\n  feeder", "line 5: feeder is there twice"),
        ("  feeder", "\tfeeder", "line 4: .*Indent with spaces"),
    ],
)
def test_a_mistake_is_reported_with_its_key(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, CLEAN.replace(old, new))


def test_shapes_drawn_in_labelme_on_a_smaller_frame(tmp_path):
    shapes = [
        {"label": "Outline", "shape_type": "polygon", "points": [[0, 0], [320, 0], [0, 180]]},
        {"label": "feeder", "shape_type": "rectangle", "points": [[50, 25], [5, 5]]},
        {"label": "drinker", "shape_type": "circle", "points": [[100, 100], [110, 100]]},
    ]
    drawing = {"shapes": shapes, "imagePath": "..\\frame.jpg", "imageWidth": 320, "imageHeight": 180}
    (tmp_path / "frame.json").write_text(json.dumps(drawing))
    pen = read(tmp_path, "drawing: frame.json")
    assert pen == read_pen(tmp_path / "frame.json", (640, 360))
    assert pen.zones["feeder"] == read(tmp_path, CLEAN).zones["feeder"]
    assert np.ptp(pen.zones["drinker"], axis=0) == pytest.approx([40, 40])
    assert pen.holds(np.array([[0, 0, 20, 20], [600, 300, 640, 360]])).tolist() == [True, False]
