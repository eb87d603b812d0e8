"""Runs a Hugging Face detection model on frames, and fetches one by its name on the hub."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lb_plugins.boxes import Detections, one_per_animal
from lb_plugins.detection.detector import LEAST_SCORE, classes_in_use, find_device
from lb_plugins.errors import InputError, describe
from lb_plugins.offline import quiet

CONFIG = "config.json"
_OTHER_FILES = ("preprocessor_config.json", "model.safetensors")  # No code, and no pickle.


def fetch(name: str) -> Path:
    """The model's folder in the hub's cache, named for its revision. Only what it lacks is fetched."""
    _require_transformers(name)
    folder = _fetch_file(name, CONFIG, None).parent
    _require_detector(name, folder)
    for file in _OTHER_FILES:
        _fetch_file(name, file, folder.name)
    return folder


class HubDetector:
    """As `Detector`, from a folder that transformers saved. `name` is what messages call it."""

    workers, takes, runtime = 1, None, "transformers"

    def __init__(
        self,
        folder: Path,
        name: str,
        classes: Sequence[str] | None,
        device: str | None,
        image_size: int | None,
    ) -> None:
        _require_transformers(name)
        _require_detector(name, folder)
        self.device = find_device(device)
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        try:
            with _loading():
                self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
                # Kernels are code from the hub, which transformers uses unless told not to.
                model, loaded = AutoModelForObjectDetection.from_pretrained(
                    folder, trust_remote_code=False, use_kernels=False, use_safetensors=True,
                    dtype="float32", output_loading_info=True,
                )  # fmt: skip
            self._model = model.to(self.device)
            self.names: dict[int, str] = dict(model.config.id2label)
            sides = dict(self._processor.size)
            self.image_size: int = image_size or max(sides.values())
            self._size = {key: side * self.image_size // max(sides.values()) for key, side in sides.items()}
            self([np.zeros((32, 128, 3), np.uint8)])
        except Exception as error:
            raise InputError(f"{name} is not a model that transformers can run: {describe(error)}") from error
        if missing := sorted(loaded["missing_keys"]):
            raise InputError(f"{name} has no weights for {missing[0]}, so its boxes would be random.")
        self.names = classes_in_use(name, self.names, classes)

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        """Detect in BGR pictures: one at a time, since padding them to one size would move the boxes."""
        return [self._detect(image) for image in images]

    def _detect(self, image: np.ndarray) -> Detections:
        import torch

        height, width = image.shape[:2]
        inputs = self._processor(
            image[..., ::-1].copy(), size=self._size, input_data_format="channels_last", return_tensors="pt"
        )
        with torch.inference_mode():
            (result,) = self._processor.post_process_object_detection(
                self._model(**inputs.to(self.device)), threshold=LEAST_SCORE, target_sizes=[(height, width)]
            )
        boxes, scores, labels = (result[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        rows = np.c_[boxes.clip(0, [width, height] * 2), scores, labels]
        found = Detections.from_rows(rows[np.isin(labels, list(self.names))])
        return found[one_per_animal(found)]


def _require_transformers(name: str) -> None:
    if not find_spec("transformers"):
        raise InputError(
            f"{name} is taken for a Hugging Face model, which needs transformers. "
            'In your clone of lb-plugins: pip install ".[hub]"'
        )


def _require_detector(name: str, folder: Path) -> None:
    from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

    try:
        kind = str(json.loads((folder / CONFIG).read_bytes())["model_type"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{name}: its {CONFIG} is damaged, or is not of a transformers model.") from error
    if kind not in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        raise InputError(
            f"{name} is a {kind} model, which is none of transformers' own detectors. "
            "Code that comes with a model is never run."
        )


def _fetch_file(name: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
        return Path(cached)
    try:
        with patch.object(constants, "HF_HUB_DISABLE_TELEMETRY", True), quiet("huggingface_hub"):
            return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:
        raise InputError(
            f"{name} is no file or folder here, and Hugging Face did not give its {file}: {describe(error)}"
        ) from error


@contextmanager
def _loading() -> Iterator[None]:
    """Offline, since a config can name a backbone to look up on the hub; and without bars or reports."""
    from huggingface_hub import constants
    from transformers.utils import logging

    with (
        patch.object(constants, "HF_HUB_OFFLINE", True),
        patch.object(logging, "_tqdm_active", False),
        quiet("transformers"),
    ):
        yield
