"""The papers' metrics, for MMAction2's validation and test loops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from lb_plugins.errors import InputError
from lb_plugins.recognition.metrics import summary, write_metrics


class ClipMetric(BaseMetric):
    """Logs means over classes, and writes tables and plots to `folder`, which `ClipHook` sets."""

    default_prefix = "clips"
    folder: Path | None = None

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        self.results += [(int(x["gt_label"]), x["pred_score"].float().cpu().numpy()) for x in data_samples]

    def compute_metrics(self, results: list[tuple[int, np.ndarray]]) -> dict[str, float]:
        truth, scores = map(np.array, zip(*results, strict=True))
        if not np.isfinite(scores).all():
            raise InputError(
                "The network's scores are not numbers: training has diverged. Lower the learning rate."
            )
        classes = self.dataset_meta["classes"]
        if self.folder:
            write_metrics(truth, scores, classes, self.folder)
        return summary(truth, scores, classes)
