"""ReID on cows left out of training, beside untrained ImageNet features: `reid.py FOLDER_PER_COW`.

Downloads timm's ImageNet weights.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
from sklearn.metrics import average_precision_score

from lb_plugins.datasets.reid import GALLERY, QUERY, write_reid_dataset
from lb_plugins.hosts.boxmot.borrowed import Encoder
from lb_plugins.video.pictures import read_picture

SIDE = 128


def train(data: Path, side: int, epochs: int) -> Path:
    """With the stock command. Returns the last weights, since the best were picked on the validation set."""
    options = f"--imgsz {side},{side} --epochs {epochs} --eval-interval {epochs} --lr 0.01 --num-workers 0"
    command = [Path(sys.executable).with_name("boxmot"), "train-reid", "--model", "resnet18_reid"]
    subprocess.run(
        [*command, "--data-dir", data, "--project", data, *options.split()], check=True, capture_output=True
    )
    return data / "exp" / "last.pt"


def embed(encoder: Encoder, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    paths = sorted(folder.iterdir())
    vectors = [encoder(image, np.array([[0, 0, *image.shape[1::-1]]])) for image in map(read_picture, paths)]
    return np.concatenate(vectors), np.array([int(path.name[:4]) for path in paths])


def report(name: str, encoder: Encoder, data: Path) -> None:
    (queries, asked), (gallery, known) = embed(encoder, data / QUERY), embed(encoder, data / GALLERY)
    similarities, right = queries @ gallery.T, asked[:, None] == known
    rank_1 = (known[similarities.argmax(1)] == asked).mean()
    mean_ap = np.mean(list(map(average_precision_score, right, similarities)))
    print(
        f"{name}: rank-1 {rank_1:.1%}, mAP {mean_ap:.1%} ({len(asked)} queries, {len(known)} in the gallery)"
    )


def main(crops: Path) -> None:
    with TemporaryDirectory() as folder:
        data = Path(folder)
        write_reid_dataset(crops, data, hold_out=12)
        encoder = Encoder(train(data, SIDE, epochs=12), torch.device("cpu"))
        report("trained", encoder, data)
        # The same cropping and scaling, with the network swapped.
        encoder._model.model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
        report("ImageNet ResNet-18", encoder, data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
