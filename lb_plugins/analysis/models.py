"""Loads the networks that an analysis was given."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lb_plugins.analysis.settings import Settings
from lb_plugins.detection.choosing import AnyDetector, Weights, load_detector
from lb_plugins.detection.detector import find_device
from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.tracking.factory import MOST_ANIMALS
from lb_plugins.tracking.herdsort.online import HerdSort
from lb_plugins.tracking.protocol import Tracker
from lb_plugins.video.pictures import pictures_by_animal, read_picture

if TYPE_CHECKING:
    from lb_plugins.hosts.boxmot.borrowed import Encoder
    from lb_plugins.recognition.network import ClipNetwork

MOST_EXAMPLES = 32


class Models:
    """`behaviors` has the classes of each by channel, and `subject` what the recognizer is to look at."""

    def __init__(
        self,
        model: Weights | None,
        reid: Path | None,
        recognizer: Path | None,
        settings: Settings,
        frame_size: tuple[int, int],
    ) -> None:
        self.behaviors: dict[str, list[str]] = {}
        self.detector: AnyDetector | None = None
        self.encoder: Encoder | None = None
        self.network: ClipNetwork | None = None
        self.subject: str | None = None
        if model:
            self.detector = load_detector(
                model,
                settings.classes,
                settings.device,
                settings.image_size,
                None if settings.plain else frame_size,
            )
            names = self.behaviors["detector"] = list(dict.fromkeys(self.detector.names.values()))
            if UNOBSERVED in names:
                raise InputError(f"{model} has a class named {UNOBSERVED!r}, which is reserved. Rename it.")
            self._codes = {number: names.index(name) for number, name in self.detector.names.items()}
            if reid:
                from lb_plugins.hosts.boxmot import borrowed  # Takes seconds.

                self.encoder = borrowed.Encoder(reid, find_device(settings.device))
        if recognizer:
            from lb_plugins.recognition.checkpoint import load_network

            self.network = load_network(recognizer).to(find_device(settings.device))
            self.behaviors["recognizer"] = self.network.spec.classes
            self.subject = settings.recognize or self.network.spec.subject or ("animals" if model else "view")
            if self.subject == "animals" and not model:
                raise InputError(
                    f"{recognizer} is for single animals. Give a detector as well, with --model."
                )

    def detect(self, pictures: list[np.ndarray]) -> list[np.ndarray]:
        """Each picture's rows of box, score and index into the detector's `behaviors`."""
        return [
            np.c_[found.boxes, found.scores, [self._codes[number] for number in found.classes]]
            for found in (self.detector(pictures) if self.detector else ())
        ]

    def name_animals(self, tracker: Tracker, folder: Path) -> dict[int, str]:
        """Show the tracker each named animal's pictures, and return the names by animal number."""
        assert self.encoder and isinstance(tracker, HerdSort)
        paths = pictures_by_animal(folder)
        if len(paths) > (most := tracker.animals or MOST_ANIMALS):
            raise InputError(f"{folder} has {len(paths)} animals, but the pen holds no more than {most}.")
        for name, own in paths.items():
            if len(own) < 2:
                raise InputError(f"{folder / name} has one picture. Give two or more, in different postures.")
            pictures = map(read_picture, own[:: -(-len(own) // MOST_EXAMPLES)])
            vectors = [self.encoder(image, np.array([[0, 0, *image.shape[1::-1]]])) for image in pictures]
            tracker.examples.append(np.concatenate(vectors))
        return dict(enumerate(paths, 1))
