"""Reads the files of one camera as one video."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lb_plugins.errors import InputError
from lb_plugins.video.clock import Timed, same_slot, sample
from lb_plugins.video.names import read_name
from lb_plugins.video.placing import Source
from lb_plugins.video.reader import Pending, Video

SEAM_S = 1.0  # Names give whole seconds, so a shorter pause between two files is none.
WORTH_A_SEEK_S = 3.0  # Recorders write a key frame every one to four seconds.


class Recording:
    """All pictures come in the `size` of the first file. Time that two files share comes from the earlier."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.size = next(source.video.size for source in sources if source.video)
        self.length_s = max(source.end_s for source in sources if source.video)

    @classmethod
    def of_run(cls, info: dict[str, Any]) -> "Recording":
        """From the content of `run.json`. The files must still be where they were."""
        sources = []
        for entry in info["sources"]:
            path = Path(entry["path"])
            video = None if entry["error"] else Video(path)
            if video and path.stat().st_size != entry["bytes"]:
                raise InputError(f"{path} has changed since it was analyzed.")
            sources.append(Source(path, read_name(path), video, entry["error"], entry["start_s"]))
        return cls(sources)

    def frames(
        self, fps: float | None, from_s: float = 0, to_s: float = math.inf
    ) -> Iterator[tuple[int, Timed[Pending]]]:
        """All, or at most about `fps` a second, each after the index of its source.

        Reading on from a frame's end gives the same as not stopping.
        """
        held: tuple[int, Timed[Pending]] | None = None
        for index, frame in self._earliest(0, from_s, to_s, fps):
            if held:
                seam = held[0] != index and frame.time_s - held[1].end_s < SEAM_S
                yield (held[0], held[1]._replace(end_s=frame.time_s)) if seam else held
            held = index, frame
        if held:
            yield held

    def _earliest(
        self, first: int, from_s: float, to_s: float, fps: float | None
    ) -> Iterator[tuple[int, Timed[Pending]]]:
        """Each moment from the earliest file that has it, among the sources from that index on."""
        for index in range(first, len(self.sources)):
            source = self.sources[index]
            if source.start_s >= to_s or from_s >= to_s:
                return
            succeeded = index + 1 < len(self.sources) and self.sources[index + 1].start_s <= from_s
            if not source.video or (succeeded and source.end_s + SEAM_S < from_s):
                continue
            frames = self._within(source.video, source.start_s, from_s, to_s, fps)
            for frame in sample(frames, fps) if fps else frames:
                if frame.time_s > from_s:
                    yield from self._earliest(index + 1, from_s, frame.time_s, fps)
                yield index, frame
                from_s = frame.end_s

    def pictures_at(self, times: Iterable[float]) -> Iterator[np.ndarray]:
        """What shows at each of the rising times, or next after it; past the end, the last picture."""
        frames: Iterator[tuple[int, Timed[Pending]]] = iter(())
        index, frame = 0, None
        for time_s in times:
            if frame is None or self.quicker_afresh(index, frame, time_s):
                frames = self.frames(None, time_s)
                index, frame = next(frames, (index, frame))
            if frame is None:
                raise InputError(f"{self.sources[-1].path} has no picture at {time_s:.1f} s.")
            while not frame.shows_by(time_s) and (following := next(frames, None)):
                index, frame = following
            yield frame.picture()

    def quicker_afresh(self, index: int, frame: Timed[Pending], time_s: float) -> bool:
        """Whether to start decoding anew at a time, and not carry on from a frame of that source."""
        source = self.sources[index]
        can_skip = time_s > source.end_s or bool(source.video and source.video.can_seek)
        return can_skip and time_s > frame.end_s + WORTH_A_SEEK_S

    def _within(
        self, video: Video, start_s: float, from_s: float, to_s: float, fps: float | None
    ) -> Iterator[Timed[Pending]]:
        def follows(before_s: float, time_s: float) -> bool:
            return bool(fps and same_slot(start_s + before_s, start_s + time_s, fps))

        for time_s, end_s, picture in video.decoded(from_s - start_s, follows):
            time_s, end_s = max(round(start_s + time_s, 6), from_s), min(round(start_s + end_s, 6), to_s)
            if time_s >= to_s:
                return
            if end_s > time_s:
                yield Timed(
                    time_s, end_s, picture if video.size == self.size else partial(self._scaled, picture)
                )

    def _scaled(self, picture: Pending, size: tuple[int, int] | None = None) -> np.ndarray:
        return picture(size or self.size)
