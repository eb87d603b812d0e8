"""Retrains the demo's checkpoint on simulated pens: `python -m lb_plugins.demo.train`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import BEHAVIORS, HEIGHT, WIDTH, simulate
from lb_plugins.offline import go_offline

# Pens with seeds below 1000 are never trained on.
SEEDS = {"train": range(1000, 1240), "val": range(2000, 2006)}
FRAMES_PER_PEN = 10
LEAST_VISIBLE = 0.3


def write_dataset(folder: Path, seeds: dict[str, range]) -> Path:
    """Write a simulated YOLO dataset, and return its `data.yaml`."""
    for split, pens in seeds.items():
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for seed in pens:
            pen = simulate(seed, 15 * FRAMES_PER_PEN, 2, animals=6 + seed % 5, shelter=seed % 2 == 1)
            camera = Camera(pen)
            boxes = camera.boxes() / [WIDTH, HEIGHT, WIDTH, HEIGHT]
            for index in range(29, len(boxes), 30):
                low, high = boxes[index, :, :2], boxes[index, :, 2:]
                rows = np.c_[pen.behavior[index], (low + high) / 2, high - low]
                seen = camera.visibility(index) >= LEAST_VISIBLE
                np.savetxt(labels / f"{seed}_{index}.txt", rows[seen], "%d %.5f %.5f %.5f %.5f")
                quality = [cv2.IMWRITE_JPEG_QUALITY, 60 + seed % 36]
                (images / f"{seed}_{index}.jpg").write_bytes(
                    cv2.imencode(".jpg", camera.frame(index), quality)[1]
                )
    data = folder / "data.yaml"
    data.write_text(f"train: images/train\nval: images/val\nnames: {list(BEHAVIORS)}\n", encoding="utf-8")
    return data


def retrain() -> None:
    """Train MACA-Net from scratch and replace the shipped checkpoint."""
    go_offline()
    import torch
    from ultralytics import YOLO

    with TemporaryDirectory() as folder:
        model = YOLO("maca_net.yaml")
        model.train(
            data=write_dataset(Path(folder), SEEDS), project=folder, imgsz=256, rect=True, epochs=7, batch=8,
            nbs=8, optimizer="AdamW", lr0=0.003, warmup_epochs=0.5, warmup_bias_lr=0.0, mosaic=0.0, scale=0.1,
            translate=0.03, hsv_s=0.3, hsv_v=0.2, amp=False, plots=False,
        )  # fmt: skip
        trained = torch.load(model.trainer.best, weights_only=False)
    # Only what inference needs: the rest records the training machine's folders.
    settings = {key: trained["train_args"][key] for key in ("task", "imgsz")}
    trained["model"].args, trained["model"].pt_path = settings, None
    torch.save({"model": trained["model"], "train_args": settings, "version": trained["version"]}, WEIGHTS)


if __name__ == "__main__":
    retrain()
