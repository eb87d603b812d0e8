"""BoxMOT's own trackers and ReID runtime, behind our interfaces."""

from pathlib import Path
from typing import Any

import boxmot.utils  # noqa: F401  Sets its log level when first imported, which would undo `quiet`.
import numpy as np
import torch
from boxmot import create_tracker
from boxmot.structures import Boxes
from boxmot.structures import Detections as HostDetections
from boxmot.trackers.config import load_tracker_defaults
from boxmot.trackers.registry import TRACKER_DEFINITIONS
from boxmot.trackers.specs import TrackerSpec

from lb_plugins.boxes import Detections
from lb_plugins.errors import InputError, describe
from lb_plugins.offline import quiet
from lb_plugins.tracking.factory import require_kinds
from lb_plugins.tracking.protocol import Embed, Sightings


def tracker_names() -> list[str]:
    """Those that can work from boxes alone, plugins included."""
    return [name for name, known in TRACKER_DEFINITIONS.items() if not known.capabilities.requires_frame]


class BoxmotTracker:
    """One of BoxMOT's trackers for a fixed camera, so with no camera-motion compensation."""

    def __init__(self, name: str, options: dict[str, Any], appearance: bool) -> None:
        ours = {"use_cmc": False, "cmc_off": True, "cmc_method": None, "use_embeddings": appearance}
        defaults = load_tracker_defaults(name)
        require_kinds(options, defaults)
        options = {key: value for key, value in ours.items() if key in defaults} | options
        try:
            with quiet("boxmot"):
                self._tracker = create_tracker(TrackerSpec(name, options=tuple(sorted(options.items()))))
        except (TypeError, ValueError) as error:
            raise InputError(f"The tracker {name} refuses its settings: {describe(error)}") from error
        if self._tracker.requirements.frame_dimensions_only:
            raise InputError(f"The tracker {name} needs the settings frame_width and frame_height.")
        if self._tracker.requirements.frame:
            raise InputError(
                f"The tracker {name} needs the pictures with these settings. Use `boxmot track`."
            )
        self._numbers: dict[int, int] = {}

    def update(self, time_s: float, detections: Detections, embed: Embed | None = None) -> Sightings:
        found = HostDetections(
            geometry=Boxes(torch.tensor(detections.boxes, dtype=torch.float32)),
            scores=torch.tensor(detections.scores, dtype=torch.float32),
            class_ids=torch.zeros(len(detections), dtype=torch.int64),  # Behaviors must not split a track.
            embeddings=self._embeddings(len(detections), embed),
            sample_id=str(time_s),
        )
        tracks = self._tracker.update(found)
        rows = tracks.detection_indices.numpy()
        ids = tracks.track_ids.numpy()[rows >= 0].tolist()
        animals = [self._numbers.setdefault(number, len(self._numbers) + 1) for number in ids]
        return Sightings(np.array(animals, int), rows[rows >= 0], tracks.geometry.values.numpy()[rows >= 0])

    def _embeddings(self, count: int, embed: Embed | None) -> torch.Tensor | None:
        if not (embed and count and self._tracker.requirements.embeddings):
            return None
        return torch.tensor(embed(np.arange(count)), dtype=torch.float32)

    def reset(self) -> None:
        self._tracker.reset()
        self._numbers = {}


class Encoder:
    """Gives each box of a BGR picture a unit vector, with any PyTorch ReID weights that BoxMOT can load."""

    def __init__(self, weights: Path, device: torch.device) -> None:
        if not weights.is_file():
            raise InputError(
                f"{weights} does not exist. Give ReID weights, as `boxmot train-reid` writes them."
            )
        if weights.suffix != ".pt":  # For any other kind, BoxMOT would install packages.
            raise InputError(f"{weights} is not PyTorch ReID weights. Give the .pt file.")
        from boxmot.reid.core import ReID
        from boxmot.reid.core.registry import ReIDModelRegistry

        try:
            preprocess = ReIDModelRegistry.get_checkpoint_preprocess(weights)
            with quiet("boxmot"):
                self._model = ReID(weights.absolute(), device=device, preprocess_name=preprocess).model
        except Exception as error:
            raise InputError(f"{weights} is not ReID weights that BoxMOT can load.") from error

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return self._model.get_features(boxes, image)

    def on(self, image: np.ndarray, boxes: np.ndarray) -> Embed:
        """For a tracker to call on the rows that it wants."""
        return lambda rows: self(image, boxes[rows])
