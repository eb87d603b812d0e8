"""Walking against standing on the simulated pen, where no single frame tells them apart: `walking.py OUT`.

Four pens are analyzed and labelled from the truth. `lb dataset clips` and `mim train` make a PBATn, and
`lb analyze --recognizer` applies it to a fifth pen, at two frame rates. Downloads timm's ImageNet weights.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from rat_clips import SMALL, train

from lb_plugins import analyze
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import film
from lb_plugins.demo.pen import action_bouts, actions, simulate
from lb_plugins.demo.run import true_animals

FPS, SECONDS, ANIMALS, SEEDS, EPOCHS = 5, 200, 7, range(400, 405), 12
NAMES = ["standing", "walking"]


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    pens, rows = {seed: simulate(seed, SECONDS, FPS, ANIMALS) for seed in SEEDS}, []
    videos = {seed: film(pen, out / f"{seed}.mp4") for seed, pen in pens.items()}
    for seed in SEEDS[:-1]:
        run = analyze(videos[seed], model=WEIGHTS, out=out / f"run-{seed}", animals=ANIMALS)
        numbers = {true: animal for animal, true in true_animals(run.tracks.collect(), pens[seed]).items()}
        for true, action, bout in action_bouts(pens[seed]):
            frames = bout[:12]  # Many short examples, not a few long ones.
            rows.append((f"{seed}.mp4", numbers[true], action, frames[0] / FPS, (frames[-1] + 1) / FPS))
    labels = pl.DataFrame(rows, ["video", "animal", "behavior", "start", "end"], orient="row")
    labels.filter(pl.col("behavior").is_in(NAMES)).sort("video", "animal", "start").write_csv(
        out / "labels.csv"
    )
    runs = [f"run-{seed}" for seed in SEEDS[:-1]]
    options = ["--labels", "labels.csv", "--seconds", "0.8", "--per-class", "260", "--out", "clips"]
    subprocess.run(
        [Path(sys.executable).with_name("lb"), "dataset", "clips", *runs, *options], cwd=out, check=True
    )
    options = ["frame_size=32", "batch_size=16", "clips_per_update=16", f"train_cfg.max_epochs={EPOCHS}"]
    train("pbatn_config.py", out / "clips", out / "pbatn", 0, [*SMALL, *options])

    pen = pens[SEEDS[-1]]
    for fps in 5, 2:
        run = analyze(
            videos[SEEDS[-1]], model=WEIGHTS, recognizer=out / "pbatn" / f"epoch_{EPOCHS}.pth",
            out=out / f"test-{fps}", animals=ANIMALS, fps=fps,
        )  # fmt: skip
        right = {name: [] for name in NAMES}
        for animal, true in true_animals(run.tracks.collect(), pen).items():
            bouts, truth = run.bouts.filter(animal=animal, channel="recognizer"), actions(pen)[:, true]
            middles = (np.arange(len(truth)) + 0.5) / FPS
            said = bouts["behavior"].to_numpy()[bouts["start_s"].to_numpy().searchsorted(middles) - 1]
            for name, own in right.items():
                own.append(said[truth == name] == name)
        for name, own in right.items():
            each = ", ".join(f"{frames.mean():.0%}" for frames in own if len(frames))
            print(
                f"--fps {fps}, {name}: {np.concatenate(own).mean():.1%} of the time right (by animal: {each})"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
