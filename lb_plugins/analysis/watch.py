"""Runs the detector over a recording, and notes what the recording covers."""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from lb_plugins.detection.detector import Detector
from lb_plugins.tracking.herdsort.census import Census
from lb_plugins.tracking.hindsight import Moment
from lb_plugins.video.reader import Video

if TYPE_CHECKING:
    from lb_plugins.hosts.boxmot.borrowed import Encoder

Progress = Callable[[str, float, float | None], None]
BATCH = 4


class Watch:
    """`recorded` has the stretches of time with pictures, and `census` the animals in view, so far."""

    def __init__(self, recording: Video, detector: Detector, encoder: "Encoder | None") -> None:
        self._recording, self._detector, self._encoder = recording, detector, encoder
        self.recorded: list[tuple[float, float]] = []
        self.census = Census()

    @property
    def span_s(self) -> float:
        return self.recorded[-1][1]

    def moments(self, fps: float, progress: Progress) -> Iterator[Moment]:
        frames = enumerate(self._recording.frames(fps))
        while batch := list(islice(frames, BATCH)):
            detections = self._detector([frame.picture for _, frame in batch])
            for (number, (time_s, end_s, image)), found in zip(batch, detections, strict=True):
                start_s = self.recorded.pop()[0] if self.recorded and self.span_s == time_s else time_s
                self.recorded.append((start_s, end_s))
                self.census.update(time_s, found)
                embed = self._encoder.on(image, found.boxes) if self._encoder else None
                yield Moment(number, time_s, end_s, found, embed)
            progress("Analyzing", self.span_s, self._recording.expected_s)

    def coverage(self) -> dict[str, Any]:
        """The entries of `run.json` about time."""
        between = ([before[1], after[0]] for before, after in pairwise([(0.0, 0.0), *self.recorded]))
        return {
            "observed_s": round(sum(end - start for start, end in self.recorded), 6),
            "span_s": self.span_s,
            "gaps_s": [gap for gap in between if gap[1] > gap[0]],
        }
