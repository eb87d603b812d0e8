"""Trains detectors from scratch with one recipe: `pig_pens.py DATASET OUT [--seed N] [MODEL.yaml ...]`.

Scores are of the last epoch, since the best one is picked on the validation images. A training that is
already in OUT is read, not repeated.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import timing  # noqa: F401  Switches the hosts' telemetry off.

MODELS = ["yolov8n.yaml", "maca_net.yaml", "yolov8n_bif_dsc.yaml", "yolo11n.yaml", "yolo11n_scsa_wfu_wt.yaml"]
EPOCHS = 150
RECIPE = f"imgsz=416 epochs={EPOCHS} batch=8 nbs=8 pretrained=False amp=False plots=False cache=ram"


def train(model: str, dataset: Path, folder: Path, seed: int) -> None:
    with TemporaryDirectory() as copy:  # Ultralytics writes caches beside the labels.
        shutil.copytree(dataset, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
        options = (
            f"model={model}",
            f"data={copy}/data.yaml",
            f"project={folder.parent}",
            f"name={folder.name}",
        )
        command = Path(sys.executable).with_name("yolo"), "train", f"seed={seed}", *RECIPE.split()
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_intermixed_args()
    for model in asked.models:
        folder = asked.out.resolve() / f"{Path(model).stem}-{asked.seed}"
        if not folder.exists():
            train(model, asked.dataset, folder, asked.seed)
        epochs = pl.read_csv(folder / "results.csv", infer_schema_length=None)
        if len(epochs) < EPOCHS:
            sys.exit(f"{folder} holds an unfinished training.")
        loose, strict = (100 * epochs[f"metrics/{name}(B)"] for name in ("mAP50", "mAP50-95"))
        print(
            f"{model}, seed {asked.seed}: mAP50 {loose[-1]:.1f} (last ten epochs {loose[-10:].min():.1f} to "
            f"{loose[-10:].max():.1f}), mAP50-95 {strict[-1]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
