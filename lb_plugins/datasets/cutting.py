"""Writes the clips of labelled intervals, as a recognizer will later be shown such stretches."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from lb_plugins.analysis.whereabouts import Whereabouts
from lb_plugins.datasets.intervals import Cut
from lb_plugins.recognition.clips import cut, square_around
from lb_plugins.video.clock import Timed
from lb_plugins.video.reader import Pending
from lb_plugins.video.recording import Recording
from lb_plugins.video.writer import write_video

LONGEST_SIDE = 512


def write_cuts(cuts: Sequence[tuple[Cut, Path]]) -> Iterator[bool]:
    """One footage's clips, in order of start. Yields whether each was written: not over a gap, nor unseen."""
    footage = cuts[0][0].footage
    rate = next(own.video.frame_rate for own in footage.recording.sources if own.video)
    reader = _Reader(footage.recording)
    for clip, path in cuts:
        count = max(2, round((clip.end_s - clip.start_s) * min(rate, 30)))
        step_s = (clip.end_s - clip.start_s) / count
        times, crop = clip.start_s + (np.arange(count) + 0.5) * step_s, None
        if footage.run and clip.animal:
            boxes = Whereabouts(footage.run.tracks, clip.start_s, clip.end_s).in_view(times).get(clip.animal)
            if boxes is None:
                yield False
                continue
            crop = square_around(boxes)
        if pictures := reader.pictures(times, crop):
            frames = ((index * step_s, picture) for index, picture in enumerate(pictures))
            write_video(path, frames, pictures[0].shape[1::-1], 1 / step_s)
        yield bool(pictures)


class _Reader:
    """Serves clips that start in order and may overlap, from one pass over the recording."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._frames: Iterator[tuple[int, Timed[Pending]]] = iter(())
        self._held: list[tuple[int, Timed[Pending]]] = []

    def pictures(self, times: np.ndarray, crop: np.ndarray | None) -> list[np.ndarray]:
        """Empty where the recording has a gap."""
        if not self._held or self._recording.quicker_afresh(*self._held[-1], times[0]):
            self._frames, self._held = self._recording.frames(None, times[0]), []
        while not (self._held and self._held[-1][1].shows_by(times[-1])):
            if (following := next(self._frames, None)) is None:
                return []
            self._held = [*(own for own in self._held if own[1].shows_by(times[0])), following]
        shown = [next(frame for _, frame in self._held if frame.shows_by(time_s)) for time_s in times]
        if any(frame.time_s > time_s + 1e-3 for frame, time_s in zip(shown, times, strict=True)):
            return []
        return [_shrunk(frame.picture() if crop is None else cut(frame.picture(), crop)) for frame in shown]


def _shrunk(picture: np.ndarray) -> np.ndarray:
    scale = min(1, LONGEST_SIDE / max(picture.shape[:2]))
    size = [max(2, round(side * scale / 2) * 2) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
