"""`lb dataset import` and `lb dataset check`."""

import base64
import json
import os
import shutil
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lb_plugins.datasets.checking import check_dataset
from lb_plugins.datasets.class_names import look_alikes
from lb_plugins.datasets.findings import Kind
from lb_plugins.datasets.importing import import_dataset
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.train import write_dataset
from lb_plugins.errors import InputError
from lb_plugins.formats.cvat import write_cvat
from lb_plugins.formats.labelled import Box, Labelled
from lb_plugins.formats.labelme import write_labelme
from lb_plugins.video.pictures import read_picture

SAMPLES = Path(__file__).parents[3] / "shared/data/formats"
SIZE = (96, 64)
BOXES = [Box("lying", 8, 16, 40, 32), Box("standing", 48, 8, 72, 56)]
ROWS = "0 0.250000 0.375000 0.333333 0.250000\n1 0.625000 0.500000 0.250000 0.750000\n"


def picture(path, seed=None):
    random = np.random.default_rng(zlib.crc32(str(seed or path.parts[-2:]).encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(random.integers(0, 200, (4, 6, 3), np.uint8)).resize(SIZE).save(path, quality=95)
    return path


def labelme(path, boxes=BOXES, seed=None, model=None):
    write_labelme(Labelled(picture(path, seed).name, SIZE, boxes, model), path.with_suffix(".json"))
    return path


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


def voc(name, boxes=BOXES, size=SIZE):
    objects = "".join(
        "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
        "</object>".format(*box)
        for box in boxes
    )
    size = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{name}</filename>{size}{objects}</annotation>"


def yolo(folder, names_by_split, layout="{kind}/{split}"):
    for split, names in names_by_split.items():
        for name in names:
            picture(folder / layout.format(kind="images", split=split) / f"{name}.jpg")
            text(folder / layout.format(kind="labels", split=split) / f"{name}.txt", ROWS)
    text(folder / "data.yaml", "train: images/train\nval: images/val\nnames: [lying, standing]")


def numbered(video, count=5):
    return [f"{video}_{number:06}" for number in range(count)]


def record(out):
    return pl.read_csv(out / "pictures.csv", infer_schema=False)


def labels(out):
    return {path.stem: path.read_text() for path in out.glob("labels/*/*.txt")}


def said(result, kind):
    return [finding.text for finding in result.findings if finding.kind == kind]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    return tmp_path / "猪舍 [1]"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_format_gives_the_same_labels_and_its_source_is_untouched(source, out):
    picture(source / "a/img/Свинья.JPG")
    (source / "a/json").mkdir()
    write_labelme(Labelled("..\\img\\свинья.jpg", SIZE, BOXES), source / "a/json/1.json")
    write_labelme(Labelled("gone.jpg", SIZE, BOXES), held := source / "a/json/embedded.json")
    data = base64.b64encode(picture(out.parent / "x.jpg").read_bytes()).decode()
    held.write_text(json.dumps(json.loads(held.read_text()) | {"imageData": data}))
    picture(source / "b/JPEGImages/voc.png")
    backwards = [Box(label, x2, y2, x1, y1) for label, x1, y1, x2, y2 in BOXES]
    text(source / "b/Annotations/voc.xml", voc("D:\\old\\name.jpg", backwards, (0, 0)))
    picture(source / "c/images/cam/cvat.jpg")
    write_cvat([Labelled("cam/cvat.jpg", SIZE, BOXES)], source / "c/annotations.xml")
    picture(source / "d/pictures/coco.v2.jpg")
    coco = {
        "images": [{"id": 5, "file_name": "C:\\Users\\x\\coco.v2.jpg", "width": 96, "height": 64}],
        "categories": [{"id": 0, "name": "pigs"}, {"id": 1, "name": "standing"}, {"id": 2, "name": "lying"}],
        "annotations": [
            {"image_id": 5, "category_id": 2, "bbox": [8, 16, 32, 16]},
            {"image_id": 5, "category_id": 1, "bbox": [48, 8, 24, 48]},
        ],
    }
    text(source / "d/annotations/instances.json", json.dumps(coco))
    text(picture(source / "e/yolo.jpg").with_suffix(".txt"), ROWS)
    text(source / "e/classes.txt", "lying\r\nstanding\r\n")
    text(source / "e/yolo.xml", voc("yolo.jpg", BOXES[::-1]))
    text(source / "e/._yolo.txt", "\0")
    before = contents(source)
    import_dataset([source], out)
    assert labels(out) == dict.fromkeys(["Свинья", "embedded", "voc", "cvat", "coco.v2", "yolo"], ROWS)
    assert contents(source) == before


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the shared data")
@pytest.mark.parametrize(("name", "boxes"), [("labelimg", 15), ("cvat/for_images", 2), ("cvat/for_video", 1)])
def test_real_samples_keep_every_box(name, boxes, out):
    import_dataset([SAMPLES / name], out)
    assert "".join(labels(out).values()).count("\n") == boxes


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_stay_on_the_animal_whatever_exif_says(source, tmp_path, orientation):
    stored, exif = np.zeros((64, 96, 3), np.uint8), Image.Exif()
    stored[16:32, 8:40], exif[0x0112] = 255, orientation
    source.mkdir()
    Image.fromarray(stored).save(source / "a.jpg", exif=exif, quality=95)
    upright = read_picture(source / "a.jpg")
    x, y, width, height = cv2.boundingRect((upright[..., 0] > 128).astype(np.uint8))
    ways = {"upright": voc("a.jpg", [Box("pig", x, y, x + width, y + height)], upright.shape[1::-1])}
    if orientation > 4:
        ways["stored"] = voc("a.jpg", BOXES[:1])
    for way, content in ways.items():
        text(source / "a.xml", content)
        import_dataset([source], tmp_path / way)
        saved = np.asarray(Image.open(tmp_path / way / "images/train/a.jpg"))
        assert np.abs(saved - upright.astype(int)).mean() < 2
        row = np.array(labels(tmp_path / way)["a"].split()[1:], float) * (saved.shape[1::-1] * 2)
        assert row == pytest.approx([x + width / 2, y + height / 2, width, height], abs=0.01)


def test_unlabelled_is_not_empty(source, tmp_path):
    labelme(source / "pigs.jpg"), labelme(source / "empty.jpg", []), picture(source / "later.jpg")
    result = import_dataset([source], tmp_path / "a")
    assert labels(tmp_path / "a") == {"pigs": ROWS, "empty": ""}
    assert said(result, Kind.UNLABELLED) == [str(source / "later.jpg")]
    import_dataset([source], tmp_path / "b", unlabelled_are_empty=True)
    assert labels(tmp_path / "b")["later"] == ""
    text(source / "later.json", '{"shapes": [')
    import_dataset([source], tmp_path / "c", unlabelled_are_empty=True, skip_bad=True)
    assert "later" not in labels(tmp_path / "c")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-400]), "bad.jpg is not a picture"),
        (lambda path: path.unlink(), "bad.json: its picture bad.jpg is not in"),
        (lambda path: Image.new("RGB", (48, 32)).save(path), "drawn on 96×64 pixels"),
        (lambda path: text(path.with_suffix(".json"), "[]"), "bad.json is not in Labelme's"),
        (lambda path: text(path.with_suffix(".xml"), voc("bad.jpg", BOXES[:1])), "bad.jpg differently"),
        (lambda path: labelme(path, [Box("lying", 100, 0, 120, 9)]), "wholly outside"),
        (lambda path: text(path.with_suffix(".json"), '{"shapes": [{}]}'), "bad.json is not a Labelme"),
    ],
)
def test_a_bad_file_is_refused_by_name_or_skipped_when_asked(source, out, spoil, message):
    labelme(source / "good.jpg"), spoil(labelme(source / "bad.jpg"))
    picture(source / "another/bad.jpg")
    with pytest.raises(InputError, match=message):
        import_dataset([source], out)
    assert not out.exists()
    import_dataset([source], out, skip_bad=True)
    assert labels(out) == {"good": ROWS}
    assert message in (out / "findings.csv").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_names_that_are_not_utf8(source, out, tmp_path):
    path = picture(source / "a.jpg").rename(source / os.fsdecode("猪1.jpg".encode("gbk")))
    text(path.with_suffix(".xml"), voc("猪1.jpg", [Box("lying", 8, 16, 99, 32)]))
    import_dataset([source], out)
    assert list(labels(out)) == ["__1"]
    assert said(check_dataset(source, tmp_path / "check"), Kind.OUTSIDE)


def test_folders_of_classes_are_not_videos(source, out):
    for number in range(10):
        box = BOXES[number % 2]
        labelme(source / box.label / f"frame_{number}.jpg", BOXES)
    import_dataset([source], out)
    assert {path.stem for path in out.glob("images/val/*")} == {"frame_8", "frame_9"}


def test_nothing_is_overwritten_or_written_into_a_source(source, out):
    labelme(source / "a.jpg"), text(out / "mine.txt", "")
    for folder, message in ((out, "not empty"), (source / "out", "never changed")):
        with pytest.raises(InputError, match=message):
            import_dataset([source], folder)


def test_classes_go_by_name_across_sources(source, out):
    for folder, names in (("a", "standing\nlying"), ("b", "Lying \nstading")):
        text(picture(source / folder / "1.jpg").with_suffix(".txt"), ROWS)
        text(source / folder / "classes.txt", names)
    result = import_dataset([source / "a", source / "b"], out, renames=["stading=standing"])
    assert yaml.safe_load((out / "data.yaml").read_text())["names"] == {0: "standing", 1: "lying"}
    assert {name: [row[0] for row in rows.splitlines()] for name, rows in labels(out).items()} == {
        "1": ["0", "1"],
        "1~2": ["1", "0"],
    }
    assert len(said(result, Kind.RENAMED)) == 2


@pytest.mark.parametrize("alike", ["stading", "Standing ", "stnading", "standinf", "stand", "standinng"])
def test_look_alike_names(alike):
    others = ["eating", "mating", "lying_left", "lying_right", "pig1", "pig2", "pig_a", "pig_b", "sitting"]
    (finding,) = look_alikes([], {"standing": 9, alike: 1} | dict.fromkeys(others, 5))
    assert finding.text.startswith(repr(alike))


@pytest.mark.parametrize(
    "pattern",
    [
        "pen{video}_t{frame:06}.00s.jpg",
        "pen{video}_{frame:06}.jpg",
        "pen{video}_mp4-{frame}_jpg.rf.{frame}f3a{video}.jpg",
        "cam_2024-05-0{video}_12-0{frame}-00.jpg",
        "day{video}/frame_{frame}.jpg",
        "day{video}/pig{frame}.jpg",
        "day{video}/{frame}{video}af.jpg",
    ],
)
def test_splits_are_by_video(source, out, pattern):
    videos = {
        str(labelme(source / pattern.format(video=video, frame=frame)).with_suffix(".json")): video
        for video in range(1, 6)
        for frame in range(3)
    }
    result = import_dataset([source], out)
    held = [videos[path] for path in record(out).filter(split="val")["labels_from"]]
    assert len(held) == 3 and len(set(held)) == 1 and len(record(out)) == 15
    assert "1 of the 5 source videos" in result.notes[1]


def test_frames_csv_names_the_video_and_a_single_video_is_split_by_time(source, out):
    rows = [
        f"{labelme(source / f'{name}x.jpg').name},D:\\pen.mp4,{100 - at}" for at, name in enumerate("abcde")
    ]
    text(source / "frames.csv", "\n".join(["image,video,time_s", *rows]))
    result = import_dataset([source], out)
    assert record(out).filter(split="val")["image"].to_list() == ["images/val/ax.jpg"]
    assert "split by time" in result.notes[1]


@settings(max_examples=8)
@given(
    st.integers(1, 4), st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=4), st.booleans()
)
def test_an_import_has_no_leak_and_accounts_for_every_picture(tmp_path_factory, videos, copies, test):
    folder = tmp_path_factory.mktemp("leaks")
    names = [name for video in range(videos) for name in numbered(f"pen{video}", 8)]
    seeds = dict(zip(names, names, strict=True)) | {f"{names[-1]}_sheared": "other", "stray": names[0]}
    seeds |= {names[a % len(names)]: names[b % len(names)] for a, b in copies}
    for name, seed in seeds.items():
        labelme(folder / f"in/{name}.jpg", seed=seed)
    result = import_dataset([folder / "in"], folder / "out", test=0.2 * test)
    splits = {Path(image).stem: split for image, split in record(folder / "out")["image", "split"].rows()}
    assert len(splits) + len(said(result, Kind.LEFT_OUT)) == len(seeds)
    assert len({(seeds[name], split) for name, split in splits.items()}) == len(
        {seeds[name] for name in splits}
    )
    assert splits.get(names[-1]) in (None, splits[f"{names[-1]}_sheared"])
    assert not check_dataset(folder / "out", folder / "check").faults


def test_a_clean_split_is_kept_and_a_leaking_one_replaced(source, tmp_path):
    yolo(source, {"train": numbered("a"), "valid": numbered("b"), "test": numbered("c")}, "{split}/{kind}")
    places = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    text(source / "data.yaml", f"{places}nc: 2\nnames: ['lying', 'standing']")
    import_dataset([source], tmp_path / "a")
    assert set(record(tmp_path / "a")["video", "split"].rows()) == {
        ("a", "train"),
        ("b", "val"),
        ("c", "test"),
    }
    (
        picture(source / "valid/images/a_000002_jpg.rf.0f.jpg"),
        text(source / "valid/labels/a_000002_jpg.rf.0f.txt", ROWS),
    )
    assert "is replaced" in import_dataset([source / "data.yaml"], tmp_path / "b").notes[1]
    assert record(tmp_path / "b")["video", "split"].n_unique() == 3
    assert said(import_dataset([source], tmp_path / "c", keep_split=True), Kind.LEAK)


def test_a_test_split_is_kept_where_there_is_no_val(source, out):
    yolo(
        source,
        {"train": [name for video in "abcde" for name in numbered(video, 2)], "test": numbered("z", 2)},
    )
    text(source / "data.yaml", "train: images/train\ntest: images/test\nnames: [lying, standing]")
    assert import_dataset([source], out).counts.row(-1) == ("(pictures)", 8, 2, 2)
    assert set(record(out).filter(split="test")["video"]) == {"z"}


def test_a_record_can_join_the_videos_that_our_names_tell_apart(source, out):
    names = [f"pen{pen}_day{day}_t000001.00s" for pen in range(3) for day in range(2)]
    for name in names:
        labelme(source / f"{name}.jpg")
    text(source / "frames.csv", "image,video\n" + "".join(f"{name.upper()},{name[:4]}\n" for name in names))
    import_dataset([source], out)
    assert set(record(out)["video"]) == {"pen0", "pen1", "pen2"}


def test_cvat_for_video_never_takes_the_frames_of_another_export(source, out):
    for frame, task in enumerate("ab"):
        picture(source / f"a/images/frame_00000{frame}.png")
        track = f'<track label="pig"><box frame="{frame}" xtl="0" ytl="0" xbr="20" ybr="20"/></track>'
        text(source / task / "annotations.xml", f"<annotations>{track}</annotations>")
    with pytest.raises(InputError, match="needs its video"):
        import_dataset([source], out)


def test_the_models_mark_stays_until_a_person_clears_it(source, out, tmp_path):
    for name in "abc":
        labelme(source / f"{name}_0001.jpg", model="detr")
    write_cvat([Labelled("a_0001.jpg", SIZE, BOXES[:1])], source / "corrected.xml")
    marked = "2 of 3 pictures are still marked model-labelled (detr)"
    assert marked in "".join(import_dataset([source], out).notes)
    assert labels(out)["a_0001"].count("\n") == 1
    assert marked in "".join(import_dataset([out], tmp_path / "again").notes)
    assert marked in "".join(check_dataset(out, tmp_path / "check").notes)


def test_cvat_for_video_takes_frames_from_the_video(source, out, pen_video):
    source.mkdir(), shutil.copy(pen_video, source / "pen.mp4")
    shapes = "".join(
        f'<box frame="{frame}" outside="{int(frame == 9)}" xtl="0" ytl="0" xbr="256" ybr="160">'
        f'<attribute name="behavior">{behavior}</attribute></box>'
        for frame, behavior in ((0, "lying"), (8, "eating"), (9, "eating"))
    )
    meta = "<meta><source>pen.mp4</source></meta>"
    text(source / "annotations.xml", f'<annotations>{meta}<track label="pig">{shapes}</track></annotations>')
    import_dataset([source], out, attribute="behavior")
    box = "0.250000 0.250000 0.500000 0.500000\n"
    assert labels(out) == {"pen_000000": f"1 {box}", "pen_000008": f"0 {box}"}


def test_balancing_touches_only_train(source, tmp_path):
    for name in (name for video in "abcde" for name in numbered(video, 4)):
        labelme(source / f"{name}.jpg", BOXES[:1] if name.endswith("0") else BOXES[1:])
    import_dataset([source], tmp_path / "plain")
    counts = import_dataset([source], out := tmp_path / "even", balance=True).counts
    assert counts.rows()[:2] == [("lying", 10, 1), ("standing", 12, 3)]
    assert list(contents(out / "images/val").values()) == list(
        contents(tmp_path / "plain/images/val").values()
    )
    flipped = next(out.glob("images/train/*_flip.jpg"))
    original = read_picture(source / flipped.name.replace("_flip", ""))
    assert np.abs(read_picture(flipped) - original[:, ::-1].astype(int)).mean() < 3
    assert labels(out)[flipped.stem] == "0 0.750000 0.375000 0.333333 0.250000\n"
    import_dataset([out], tmp_path / "again", val=0.4)
    assert len(record(tmp_path / "again")) == 20


def test_check_finds_what_was_planted(source, command, tmp_path):
    yolo(source, {"train": numbered("a", 12), "val": numbered("b")})
    leak = Image.open(source / "images/train/a_000003.jpg").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    leak.point(lambda level: level * 0.8).resize((192, 128)).save(source / "images/val/b_000002.jpg")
    text(source / "data.yaml", "train: images/train\nval: images/val\nnames: [lying, standing, stading]")
    text(source / "labels/train/a_000000.txt", "2 .5 .5 .2 .2")
    text(source / "labels/train/a_000001.txt", "0 .95 .5 .3 .2")
    text(source / "labels/train/a_000002.txt", "0 .5 .5 .2 .2\n1 .5 .5 .2 .201")
    text(source / "images/train/a_000004.jpg", "")
    (source / "labels/train/a_000005.txt").unlink()
    before = contents(source)
    assert "Faults: 6." in command("lb", "dataset", "check", source, ok=False).stdout
    found = dict(pl.read_csv(tmp_path / "check/findings.csv").rows())
    planted = {
        Kind.LEAK: "b_000002", Kind.LOOK_ALIKE: "a_000000", Kind.OUTSIDE: "a_000001",
        Kind.DOUBLED: "a_000002", Kind.UNREADABLE: "a_000004", Kind.UNLABELLED: "a_000005",
        Kind.IMBALANCE: "stading",
    }  # fmt: skip
    assert [kind for kind, name in planted.items() if name not in found[kind.value]] == []
    assert read_picture(tmp_path / "check/contact_sheet.jpg").std() > 10
    assert contents(source) == before


def test_check_finds_validation_on_the_training_pictures_or_between_them(source, tmp_path):
    yolo(source, {"train": numbered("a")[::2], "val": numbered("a")[1::2]})
    assert said(check_dataset(source, tmp_path / "a"), Kind.SHARED_VIDEO) == ["a is in train and val"]
    text(
        source / "data.yaml",
        "path: C:\\gone\ntrain: images/train\nval: images/train\nnames: [lying, standing]",
    )
    assert len(said(check_dataset(source / "data.yaml", tmp_path / "b"), Kind.LEAK)) == 3


def test_scores_are_those_of_ultralytics_on_a_moved_import(tmp_path, command):
    write_dataset(tmp_path / "pens", {"train": range(1), "val": range(1, 2)})
    for path in sorted(tmp_path.glob("pens/images/val/*"))[:3]:
        Image.open(path).point(lambda level: level * 0.4).save(path)
    command("lb", "dataset", "import", "pens", "--out", "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    before = contents(moved)
    scores = check_dataset(moved, tmp_path / "check", WEIGHTS, "cpu").scores.rows_by_key(
        "subset", named=True, unique=True
    )
    assert contents(moved) == before
    assert scores["low light"]["pictures"] == len(list(moved.glob("images/val/1_1[147]9.jpg")))

    from ultralytics import YOLO

    stock = YOLO(WEIGHTS).val(
        data=moved / "data.yaml", plots=False, workers=0, project=tmp_path, device="cpu"
    )
    assert scores["all"]["mAP50-95"] == pytest.approx(stock.box.map, abs=1e-3)
    assert stock.box.map50 > 0.7
