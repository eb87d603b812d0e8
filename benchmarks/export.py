"""Exported models against PyTorch on pictures that the export never saw: `export.py PICTURES WEIGHTS...`.

Each runtime has its default precision, so OpenVINO uses bfloat16 on a CPU that has it.
"""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import side_by_side
from ultralytics import YOLO

from lb_plugins.video.pictures import list_files, read_picture

FORMATS = ("torchscript", "onnx", "openvino")


def compare(weights: Path, pictures: list[np.ndarray]) -> None:
    size = YOLO(weights).overrides["imgsz"]
    paths = {"pytorch": weights} | {kind: YOLO(weights).export(format=kind) for kind in FORMATS}
    models = {kind: partial(YOLO(path, "detect"), imgsz=size, rect=False) for kind, path in paths.items()}
    seconds = side_by_side({kind: partial(model, pictures[0]) for kind, model in models.items()}, 30, 3)
    wanted = [models["pytorch"](picture, conf=0.5)[0].boxes.data.numpy() for picture in pictures]
    for kind, model in models.items():
        errors = []
        for picture, boxes in zip(pictures, wanted, strict=True):
            got = model(picture, conf=0.25, iou=1.0, max_det=3000)[0].boxes.data.numpy()
            for box in boxes:
                apart = np.abs(got[got[:, 5] == box[5]] - box) * [*[size / max(picture.shape)] * 4, 100, 0]
                nearest = apart[apart.sum(1).argmin()]
                errors.append((nearest[:4].max(), nearest[4]))
        (edge, score), (worst_edge, worst_score) = np.median(errors, 0), np.max(errors, 0)
        print(
            f"  {kind}: {1000 * seconds[kind]:.1f} ms; {len(errors)} boxes differ by {edge:.3f} pixels "
            f"(at most {worst_edge:.3f}) and {score:.3f} points of score (at most {worst_score:.3f})"
        )


if __name__ == "__main__":
    pictures = [read_picture(path) for path in list_files(Path(sys.argv[1]))]
    for name in sys.argv[2:]:
        print(name)
        with TemporaryDirectory() as folder:
            compare(Path(shutil.copy(name, folder)), pictures)
