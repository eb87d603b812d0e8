"""Any plugin tracker for `yolo track`."""

import time
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from lb_plugins.hosts.patching import report_unsupported
from lb_plugins.hosts.row_tracker import RowTracker
from lb_plugins.plugins.registry import installed


def patch(track: ModuleType) -> None:
    if not hasattr(track, "TRACKER_MAP"):
        return report_unsupported(track.__name__, "TRACKER_MAP")
    for name in installed().offers["tracker"]:
        track.TRACKER_MAP.setdefault(name, PluginTracker)


class PluginTracker:
    """Built from a tracker YAML. Keys other than those below go to the tracker."""

    # With nobody tracked in a frame, the host drops its boxes only if some track is not yet activated.
    tracked_stracks = (SimpleNamespace(is_activated=False),)

    def __init__(self, args: Any) -> None:
        options = dict(vars(args))
        name, device, reid = options.pop("tracker_type"), options.pop("device"), options.pop("reid", None)
        self._encoder = None
        self._rows = RowTracker(name, options.pop("animals", None), options.pop("frame_rate", 30), options)
        self._predictor: Any = None
        self._stream, self._clock_s = 0, time.perf_counter()
        if reid:
            from lb_plugins.hosts.boxmot.borrowed import Encoder

            self._encoder = Encoder(Path(reid), device)

    @staticmethod
    def setup_predictor(predictor: Any) -> None:
        for stream, tracker in enumerate(predictor.trackers):
            tracker._predictor, tracker._stream = predictor, stream

    def update(self, results: Any, img: np.ndarray, **_: Any) -> np.ndarray:
        if hasattr(results, "xywhr"):
            raise ValueError(
                "Plugin trackers take upright boxes in `yolo track`. `lb analyze` takes this model."
            )
        rows = np.column_stack([results.xyxy, results.conf, results.cls])
        embed = self._encoder.on(img, rows[:, :4]) if self._encoder else None
        return self._rows.update(rows, self._frame_s(), embed)

    def reset(self) -> None:
        self._rows.reset()

    def _frame_s(self) -> float | None:
        """The host keeps no timestamps, only nominal rates, and drops frames of an unbuffered stream."""
        source, args = self._predictor.dataset, self._predictor.args
        before_s, self._clock_s = self._clock_s, time.perf_counter()
        if source.mode == "image":
            return None
        if source.mode == "stream" and not args.stream_buffer:
            return self._clock_s - before_s
        rate = source.fps[self._stream] if isinstance(source.fps, list) else source.fps
        return args.vid_stride / rate if rate > 0 else None
