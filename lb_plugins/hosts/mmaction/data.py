"""Clips for MMAction2's data loaders."""

from pathlib import Path
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.dataset import BaseDataset

from lb_plugins.errors import InputError
from lb_plugins.formats.clip_lists import read_classes, read_clips
from lb_plugins.hosts.mmaction.settings import CLIP_SETTINGS
from lb_plugins.recognition.clips import SAMPLINGS, cut, letterbox, pictures_at, sample_times
from lb_plugins.recognition.network import ClipSpec
from lb_plugins.video.reader import Video


class ClipDataset(BaseDataset):
    """The clips that `ann_file` in `data_root` lists."""

    def __init__(self, data_root: str, ann_file: str, pipeline: list[Any], **options: Any) -> None:
        self.folder = Path(data_root)
        self.clips = read_clips(self.folder, ann_file)
        metainfo = {"classes": read_classes(self.folder)}
        super().__init__(metainfo=metainfo, pipeline=pipeline, serialize_data=False, **options)

    def load_data_list(self) -> list[dict[str, Any]]:
        return [{"filename": str(path), "behavior": name} for path, name in self.clips]

    def follow(self, spec: ClipSpec) -> None:
        """Give clips and class numbers as that network has them, whatever the order of `classes.txt`."""
        if unknown := sorted({name for _, name in self.clips} - set(spec.classes)):
            raise InputError(
                f"The network knows {', '.join(spec.classes)}, and not the class {unknown[0]!r}."
            )
        self._metainfo["classes"] = spec.classes
        for step in self.pipeline.transforms:
            if isinstance(step, ReadClip):
                for name, value in sampling_of(spec).items():
                    setattr(step, name, value)

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        return info | {"label": self._metainfo["classes"].index(info["behavior"]), "modality": "RGB"}


def sampling_of(spec: ClipSpec) -> dict[str, Any]:
    """The arguments of `ReadClip` that a network fixes."""
    return {name: getattr(spec, name) for name in CLIP_SETTINGS}


class ReadClip(BaseTransform):
    """A clip's frames, letterboxed. With `zoom`, they share a random crop, up to that much smaller."""

    def __init__(
        self,
        frame_size: int,
        clip_length: int,
        clip_seconds: float | None,
        sampling: str = "uniform",
        zoom: float = 0,
    ) -> None:
        if sampling not in SAMPLINGS:
            raise InputError(f"ReadClip's sampling is one of {', '.join(SAMPLINGS)}, not {sampling!r}.")
        self.frame_size, self.clip_length, self.clip_seconds = frame_size, clip_length, clip_seconds
        self.sampling, self.zoom = sampling, zoom

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if "array" in results:  # RGB frames from MMAction2's inferencer, with no times.
            chosen = sample_times(len(results["array"]), self.clip_length, None, self.sampling).astype(int)
            pictures = [results["array"][index][..., ::-1] for index in chosen]
        elif "filename" not in results:
            raise InputError("ReadClip takes a video file or an array of frames, not a folder of pictures.")
        else:
            video = Video(Path(results["filename"]))
            times = sample_times(video.length_s, self.clip_length, self.clip_seconds, self.sampling)
            pictures = pictures_at(video.decoded(), times)
        if self.zoom:
            sides = np.array(pictures[0].shape[1::-1])
            spare = (sides * np.random.uniform(0, self.zoom)).astype(int)
            corner = np.random.randint(0, spare + 1)
            pictures = [cut(picture, np.r_[corner, corner + sides - spare]) for picture in pictures]
        imgs = [letterbox(picture, self.frame_size) for picture in pictures]
        return results | {"imgs": imgs, "img_shape": imgs[0].shape[:2], "num_clips": len(imgs), "clip_len": 1}
