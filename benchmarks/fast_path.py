"""`lb analyze` against the stock pipeline.

    fast_path.py commands CLIP WEIGHTS...       whole commands, on that clip looped to 5 minutes of 1080p
    fast_path.py frame IMAGES MACA_NET YOLOV8N  single frames
    fast_path.py map DATASET WEIGHTS...         both paths' mAP50
    fast_path.py budgets VIDEO ANIMALS WEIGHTS  both paths' budgets

The first needs ffmpeg.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from timing import side_by_side

from lb_plugins import analyze
from lb_plugins.boxes import iou
from lb_plugins.cores import usable_cores
from lb_plugins.detection import compiled, detector
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video

SECONDS, SIZE, TURNS, BIN = 300, 416, 3, Path(sys.executable).parent
ENCODING = "-an -vf fps=25,scale=1920:1080,setsar=1 -preset veryfast -g 50 -pix_fmt yuv420p"
DECODE = "import av, sys; c = av.open(sys.argv[1]); c.streams.video[0].codec_context.thread_type = 'AUTO'; "
DECODE += "any(not frame for frame in c.decode(video=0))"


def timed(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def commands(work: Path, clip: str, *models: str) -> None:
    """The first second is analyzed beforehand, which compiles the model; that time is given apart."""
    once, video = work / "once.mp4", work / "pen.mp4"
    timed("ffmpeg", "-i", clip, *ENCODING.split(), once)
    timed("ffmpeg", "-stream_loop", -1, "-i", once, "-t", SECONDS, "-c", "copy", video)
    decode_s = timed(sys.executable, "-c", DECODE, video)
    print(f"{Path(clip).name}: decoding alone, on all cores, {decode_s:.1f} s")
    for number, model in enumerate(models):
        ours = BIN / "lb", "analyze", video, "--model", model, "--imgsz", SIZE, "--out"
        first_s = timed(*ours, work / f"first{number}", "--to", 1)
        options = f"imgsz={SIZE} vid_stride=5 tracker=bytetrack.yaml save=False project={work}".split()
        stock = BIN / "yolo", "track", f"model={model}", f"source={video}", *options
        turns = [(timed(*stock), timed(*ours, work / f"run{number}-{turn}")) for turn in range(TURNS)]
        (stock_s, ours_s), ratios = np.median(turns, 0), [one / other for one, other in turns]
        print(
            f"{model}: yolo track {stock_s:.1f} s, lb analyze {ours_s:.1f} s, "
            f"{stock_s / ours_s:.2f}× as fast ({min(ratios):.2f} to {max(ratios):.2f}), "
            f"{ours_s / decode_s:.2f}× decoding, {SECONDS / ours_s:.1f} camera-days a day; "
            f"first second {first_s:.1f} s",
            flush=True,
        )


def frame(work: Path, folder: str, *models: str) -> None:
    import torch

    images = [cv2.resize(cv2.imread(str(path)), (SIZE, SIZE)) for path in sorted(Path(folder).iterdir())[:16]]
    stock = detector.Detector(Path(models[-1]), None, "cpu", SIZE)
    for cores in sorted({1, usable_cores()}):
        torch.set_num_threads(cores)
        with ThreadPoolExecutor(cores) as pool:
            runs = {f"{models[-1]} in PyTorch": lambda: [stock([image]) for image in images]}
            for model in models:
                fast = compiled.load_compiled(Path(model), None, SIZE, (SIZE, SIZE), cores)
                runs[model] = lambda fast=fast: list(pool.map(fast, ([image] for image in images)))
            times = side_by_side(runs, 5)
        for name, seconds in times.items():
            print(
                f"{cores} core(s), {name}: {1000 * seconds / len(images):.1f} ms, "
                f"{seconds / next(iter(times.values())):.2f}×"
            )


def mean_ap(work: Path, dataset: str, *models: str) -> None:
    """Each validation image becomes an H.264 frame, which both paths read as they would in a run."""
    from ultralytics.utils.metrics import ap_per_class

    compiled.LEAST_SCORE = detector.LEAST_SCORE = 0.001  # As `yolo val` has it.
    frames = []
    for path in sorted(Path(dataset, "images", "val").iterdir()):
        image = cv2.imread(str(path))
        write_video(work / "frame.mp4", [(0, image)], image.shape[1::-1], 5)
        video, labels = (
            Video(work / "frame.mp4"),
            np.loadtxt(Path(dataset, "labels", "val", f"{path.stem}.txt"), ndmin=2),
        )
        boxes = np.c_[labels[:, 1:3] - labels[:, 3:] / 2, labels[:, 1:3] + labels[:, 3:] / 2] * (
            video.size * 2
        )
        frames.append((next(video.decoded()).picture, video.size, boxes, labels[:, 0]))
    for model in map(Path, models):
        plain = detector.Detector(model, None, "cpu", None)
        fast = {
            size: compiled.load_compiled(model, None, None, size, 1) for size in {own[1] for own in frames}
        }
        for name in "plain", "fast":
            rows = []
            for picture, size, boxes, classes in frames:
                own = plain if name == "plain" else fast[size]
                (found,) = own([picture(own.takes)])
                overlaps = iou(found.boxes, boxes) * (found.classes[:, None] == classes)
                for row, score, kind in zip(overlaps, found.scores, found.classes, strict=True):
                    rows.append((right := row.max() >= 0.5, score, kind))
                    overlaps[:, row.argmax()] *= not right
            right, scores, kinds = np.array(rows).T
            precision = ap_per_class(
                right[:, None] > 0, scores, kinds, np.concatenate([own[3] for own in frames])
            )[5]
            print(f"{model}, {name}: mAP50 {100 * precision.mean():.2f}")


def budgets(work: Path, video: str, animals: str, model: str) -> None:
    run = partial(analyze, video, model=model, animals=int(animals))
    plain, fast = run(out=work / "plain", plain=True), run(out=work / "fast")
    one, other = (own.budget.drop_nulls("share").sort("animal", "behavior")["share"] for own in (plain, fast))
    print(f"An animal's shares differ by up to {100 * (one - other).abs().max():.2f} points")
    looked = (
        fast.scan("detections.parquet")
        .group_by("time_s")
        .agg("confidence")
        .collect()["confidence"]
        .n_unique()
    )
    print(
        f"{len(plain.bouts)} and {len(fast.bouts)} bouts; detected in {looked} of {len(fast.frames)} frames"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        os.environ["LB_PLUGINS_CACHE"] = name
        parts = {"commands": commands, "frame": frame, "map": mean_ap, "budgets": budgets}
        parts[sys.argv[1]](Path(name), *sys.argv[2:])
