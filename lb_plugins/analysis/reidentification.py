"""Loads what `--reid` and `--gallery` name."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lb_plugins.errors import InputError
from lb_plugins.tracking.factory import MOST_ANIMALS
from lb_plugins.tracking.herdsort.online import HerdSort
from lb_plugins.tracking.protocol import Tracker
from lb_plugins.video.pictures import pictures_by_animal, read_picture

if TYPE_CHECKING:
    import torch

    from lb_plugins.hosts.boxmot.borrowed import Encoder

MOST_EXAMPLES = 32


def load_encoder(weights: Path, device: "torch.device") -> "Encoder":
    """BoxMOT takes seconds to import, so only runs with ReID pay for it."""
    from lb_plugins.hosts.boxmot.borrowed import Encoder

    return Encoder(weights, device)


def name_animals(tracker: Tracker, encoder: "Encoder | None", folder: Path) -> dict[int, str]:
    """Show the tracker each named animal's pictures, and return the names by animal number."""
    if encoder is None or not isinstance(tracker, HerdSort):
        raise InputError("A gallery needs ReID weights, and the tracker herdsort.")
    paths = pictures_by_animal(folder)
    if len(paths) > (most := tracker.animals or MOST_ANIMALS):
        raise InputError(f"{folder} has {len(paths)} animals, but the pen holds no more than {most}.")
    for name, own in paths.items():
        if len(own) < 2:
            raise InputError(f"{folder / name} has one picture. Give two or more, in different postures.")
        pictures = map(read_picture, own[:: -(-len(own) // MOST_EXAMPLES)])
        vectors = [encoder(image, np.array([[0, 0, *image.shape[1::-1]]])) for image in pictures]
        tracker.examples.append(np.concatenate(vectors))
    return dict(enumerate(paths, 1))
