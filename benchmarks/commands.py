"""Every command as a user runs it, on a small and a large simulated pen: `commands.py [WORD]`.

With a word, only the commands that contain it are timed, and those that make a run and its crops.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import polars as pl
import timing  # noqa: F401  Switches the hosts' telemetry off.

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import film
from lb_plugins.demo.datasets import write_clips, write_dataset
from lb_plugins.demo.pen import action_bouts, simulate

SIZES = {"small": (20, 4, 2), "large": (600, 10, 40)}  # Seconds, animals, and tens of labelled pictures.
CLIPS = "frame_size=32 clip_length=4 batch_size=8 clips_per_update=8 train_cfg.max_epochs=1"
MIM = f"--cfg-options data_root=made {CLIPS} model.backbone.pretrained=None"
TRAIN = "data=labelled/data.yaml imgsz=256 epochs=1 batch=8 plots=False pretrained=False project=yolo"
COMMANDS = f"""
lb analyze pen.mp4 --model best.pt --out run
lb report run
lb report run --video
lb study study.yaml --out study
lb agree run coded.csv
lb export run --format boris
lb export run --format xlsx
lb export run --format movement
lb export run --format mot --out boxes.txt
lb track boxes.txt --fps 5 --out tracks.txt
lb explain best.pt pen.mp4
lb dataset frames run --out frames
lb dataset prelabel frames --model best.pt
lb dataset import labelled --out dataset
lb dataset check dataset
lb dataset check dataset --model best.pt
lb dataset clips run --labels coded.csv --per-class 100 --out clips
lb dataset reid run --out crops
yolo train model=maca_net.yaml {TRAIN}
yolo train model=yolov8n.yaml {TRAIN}
yolo val model=best.pt data=labelled/data.yaml plots=False project=yolo
yolo predict model=best.pt source=pen.mp4 save=False
yolo track model=best.pt source=pen.mp4 save=False tracker=herdsort.yaml
yolo track model=best.pt source=pen.mp4 save=False tracker=bytetrack.yaml
boxmot track --detector best.pt --source pen.mp4 --imgsz 256 --tracker herdsort
boxmot track --detector best.pt --source pen.mp4 --imgsz 256 --tracker extremeid
boxmot track --detector best.pt --source pen.mp4 --imgsz 256 --tracker bytetrack
boxmot train-reid --model resnet18_reid --no-pretrained --imgsz 64,64 --epochs 1 --data-dir crops
mim train mmaction pbatn_config.py {MIM}
mim train mmaction st_mamba_config.py {MIM.rpartition(" ")[0]}
mim train mmaction tsn_config.py {MIM}
""".strip().splitlines()


def prepare(folder: Path, seconds: int, animals: int, pens: int) -> None:
    folder.mkdir()
    pen = simulate(700, seconds, animals=animals)
    film(pen, folder / "pen.mp4")
    shutil.copy(WEIGHTS, folder / "best.pt")
    write_dataset(folder / "labelled", {"train": range(pens), "val": range(100, 101 + pens // 4)})
    write_clips(folder / "made", {"train": range(1 + pens // 8), "val": range(100, 101)})
    bouts = [(1 + who, what, at[0] / pen.fps, (at[-1] + 1) / pen.fps) for who, what, at in action_bouts(pen)]
    coded = pl.DataFrame(bouts, ["animal", "behavior", "start", "end"], orient="row")
    coded.filter(pl.col("behavior") != "walking").write_csv(folder / "coded.csv")
    pens_yaml = "{a: {sources: pen.mp4}, b: {sources: pen.mp4, from: 1}}"
    (folder / "study.yaml").write_text(f"model: best.pt\npens: {pens_yaml}")


def timed(folder: Path, command: str) -> str:
    program, *words = command.split()
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name(program), *words], cwd=folder, capture_output=True)
    failure = f"failed: {done.stderr.decode().strip()[-200:]}"
    return failure if done.returncode else f"{time.perf_counter() - start:.1f}"


def main(work: Path, word: str = "") -> None:
    os.environ.update(LB_PLUGINS_CACHE=str(work / "cache"), YOLO_CONFIG_DIR=str(work))
    font = work / "Ultralytics" / "Arial.ttf"  # Ultralytics fetches this even when offline.
    font.parent.mkdir()
    shutil.copy(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), font)
    for name, size in SIZES.items():
        prepare(work / name, *size)
    print(f"lb demo, with nothing compiled | {timed(work, 'lb demo')}")
    print(f"lb demo again | {timed(work, 'lb demo')}", flush=True)
    for command in COMMANDS:
        if word in command or command.startswith("lb analyze") or "reid run" in command:
            print(command, *(timed(work / name, command) for name in SIZES), sep=" | ", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "numba"))
        main(Path(scratch), *sys.argv[1:])
