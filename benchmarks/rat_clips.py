"""Trains recognizers at a size that two cores can: `rat_clips.py CLIPS OUT [--seed N] [CONFIG.py ...]`.

Scores are of the last epoch. A training that is already in OUT is read, not repeated. PBATn and TSN download
timm's ImageNet weights.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import polars as pl

CONFIGS = ["tsn_config.py", "pbatn_config.py", "st_mamba_config.py"]
EPOCHS = 10
SMALL = [
    *("frame_size=64", "clip_length=4", "batch_size=8", "clips_per_update=8", "model.balance=True"),
    *(f"optim_wrapper.optimizer.{x}" for x in ["_delete_=True", "type=AdamW", "lr=2e-4", "fused=True"]),
    *(f"param_scheduler.{x}" for x in ["_delete_=True", "type=CosineAnnealingLR"]),
    *(f"train_cfg.max_epochs={EPOCHS}", "train_cfg.val_interval=2"),
    f"default_hooks.checkpoint.interval={EPOCHS}",
]


def train(config: str, clips: Path, folder: Path, seed: int, options: list[str]) -> None:
    command = Path(sys.executable).with_name("mim"), "train", "mmaction", config, f"--seed={seed}"
    options = [
        *options,
        f"data_root={clips}",
        "train_dataloader.num_workers=0",
        "val_dataloader.num_workers=0",
    ]
    subprocess.run(
        [*command, "--work-dir", folder, "--cfg-options", *options], check=True, stdout=subprocess.DEVNULL
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("configs", nargs="*", default=CONFIGS)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_intermixed_args()
    for config in asked.configs:
        folder = asked.out / f"{Path(config).stem}-{asked.seed}"
        if not (folder / f"epoch_{EPOCHS}.pth").exists():
            train(config, asked.clips, folder, asked.seed, SMALL)
        table = pl.read_csv(folder / "val_metrics" / "per_class.csv")
        right = (table["recall"] * table["clips"]).sum() / table["clips"].sum()
        print(f"{config}: mean class accuracy {table['recall'].mean():.1%}, accuracy {right:.1%}", flush=True)


if __name__ == "__main__":
    main()
