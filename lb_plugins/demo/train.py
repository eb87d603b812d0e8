"""Retrains the demo's checkpoint on simulated pens: `python -m lb_plugins.demo.train`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.datasets import write_dataset
from lb_plugins.offline import go_offline

# Pens with seeds below 1000 are never trained on.
SEEDS = {"train": range(1000, 1240), "val": range(2000, 2006)}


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
