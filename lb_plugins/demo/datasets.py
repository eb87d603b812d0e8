"""Training sets of the simulated pen, labelled from its truth."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera, film
from lb_plugins.demo.pen import ACTIONS, BEHAVIORS, HEIGHT, WIDTH, action_bouts, simulate
from lb_plugins.formats.clip_lists import write_lists
from lb_plugins.formats.labelled import Box
from lb_plugins.formats.yolo import write_data_yaml, write_yolo
from lb_plugins.recognition.clips import cut, square_around
from lb_plugins.runs.outputs import require_empty
from lb_plugins.video.writer import write_video

FRAMES_PER_PEN = 10
FRAMES_PER_CLIP = 4
LEAST_VISIBLE = 0.3


def write_samples(out: Path, seed: int) -> None:
    """Write what the three hosts' commands need. `seed` is the pen of the video, which is in no dataset."""
    require_empty(out)
    write_dataset(out / "frames", {"train": range(1000, 1016), "val": range(2000, 2002)})
    write_clips(out / "clips", {"train": range(1000, 1003), "val": range(2000, 2001)})
    film(simulate(seed, 20), out / "pen.mp4")
    shutil.copyfile(WEIGHTS, out / "detector.pt")


def write_dataset(folder: Path, seeds: dict[str, range]) -> Path:
    """Write a YOLO dataset, and return its `data.yaml`."""
    numbers = {name: number for number, name in enumerate(BEHAVIORS)}
    for split, pens in seeds.items():
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for seed in pens:
            pen = simulate(seed, 15 * FRAMES_PER_PEN, 2, animals=6 + seed % 5, shelter=seed % 2 == 1)
            camera = Camera(pen)
            boxes, quality = camera.boxes(), [cv2.IMWRITE_JPEG_QUALITY, 60 + seed % 36]
            for index in range(29, len(boxes), 30):
                seen = np.flatnonzero(camera.visibility(index) >= LEAST_VISIBLE)
                own = [Box(BEHAVIORS[pen.behavior[index, animal]], *boxes[index, animal]) for animal in seen]
                write_yolo(own, (WIDTH, HEIGHT), numbers, labels / f"{seed}_{index}.txt")
                _, jpeg = cv2.imencode(".jpg", camera.frame(index), quality)
                (images / f"{seed}_{index}.jpg").write_bytes(jpeg)
    write_data_yaml(BEHAVIORS, {split: f"images/{split}" for split in seeds}, folder / "data.yaml")
    return folder / "data.yaml"


def write_clips(folder: Path, seeds: dict[str, range]) -> None:
    """Write a clip dataset: one animal's crop from the start of each bout."""
    (folder / "videos").mkdir(parents=True)
    clips = []
    for split, pens in seeds.items():
        for seed in pens:
            pen = simulate(seed, 100)
            camera = Camera(pen)
            boxes = camera.boxes()
            for animal, action, bout in action_bouts(pen):
                if len(shown := bout[:FRAMES_PER_CLIP]) == FRAMES_PER_CLIP:
                    crop, path = square_around(boxes[shown, animal]), f"videos/{seed}_{animal}_{bout[0]}.mp4"
                    frames = [
                        ((index - bout[0]) / pen.fps, cut(camera.frame(index), crop)) for index in shown
                    ]
                    write_video(folder / path, frames, frames[0][1].shape[:2], pen.fps)
                    clips.append((split, path, action))
    write_lists(folder, ACTIONS, clips, "animals")
