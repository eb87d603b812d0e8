"""TrackEval's metrics for MOT rows of frame, id, left, top, width and height."""

import numpy as np
from trackeval.metrics import CLEAR, HOTA, Identity

from lb_plugins.boxes import iou


def score(truth: np.ndarray, result: np.ndarray) -> dict[str, float]:
    """HOTA and IDF1 in percent, identity switches, and the number of ids."""
    frames = np.arange(truth[:, 0].min(), truth[:, 0].max() + 1)
    data, boxes = {"num_timesteps": len(frames)}, []
    for side, rows in ("gt", truth), ("tracker", result):
        rows = rows[np.isin(rows[:, 0], frames)]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        numbers, ids = np.unique(rows[:, 1], return_inverse=True)
        cuts = rows[:, 0].searchsorted(frames[1:])
        data |= {
            f"num_{side}_ids": len(numbers),
            f"num_{side}_dets": len(rows),
            f"{side}_ids": np.split(ids, cuts),
        }
        boxes.append(np.split(np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]], cuts))
    data["similarity_scores"] = list(map(iou, *boxes))
    return {
        "IDF1": 100 * Identity({"PRINT_CONFIG": False}).eval_sequence(data)["IDF1"],
        "HOTA": 100 * HOTA().eval_sequence(data)["HOTA"].mean(),
        "switches": CLEAR({"PRINT_CONFIG": False}).eval_sequence(data)["IDSW"],
        "ids": data["num_tracker_ids"],
    }


def summary(scores: list[dict[str, float]]) -> str:
    """Mean IDF1 and HOTA, total switches, and the most ids."""
    idf1, hota, switches, ids = np.array([list(own.values()) for own in scores]).T
    means = f"IDF1 {idf1.mean():5.1f}  HOTA {hota.mean():5.1f}"
    return f"{means}  switches {switches.sum():4.0f}  ids {ids.max():3.0f}"


def as_rows(boxes: np.ndarray) -> np.ndarray:
    """From (frame, animal, xyxy), numbering both from 1."""
    frames, animals = np.indices(boxes.shape[:2]) + 1
    return np.dstack([frames, animals, boxes[..., :2], boxes[..., 2:] - boxes[..., :2]]).reshape(-1, 6)
