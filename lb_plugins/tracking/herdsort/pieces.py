"""Links each frame's detections to the last frame's, but only where there is no doubt.

A piece is a run of linked detections: one animal, or one false detection. It ends at a miss, a jump, or a
contact close enough to confuse. Pieces know nothing of identities.
"""

import math

import numpy as np

from lb_plugins.boxes import Detections
from lb_plugins.ops.jit import helper, kernel
from lb_plugins.tracking.herdsort import motion
from lb_plugins.tracking.herdsort.motion import MOTION

LONGEST_S = 10.0  # Cut even a sure piece, so that whose it is gets decided, and decided anew.
MARGIN = 7.0  # A link must cost this much less than any rival,
WORST_LINK = 1.0  # and no more than this.
STRAY = 7.5  # The cost of a false detection that appears from nowhere,
DOUBLE = -1.0  # and of one that doubles a stronger box.
ECHO = 4.0  # What it costs to be the second box that follows on from one.
WEAK = 0.4  # Boxes that score less come in swarms.
SCORE_PER_S = 2.0  # The weight of a second's worth of scores, as log odds.
LASTING_PER_S = 2.0  # False detections soon vanish, so lasting counts by itself.
# Cut a piece when its merit reaches these, so that one that was written off gets a new hearing.
PROMISING, PROVEN = 2.0, 8.0

PIECE = np.dtype(
    [
        ("id", "i8"),
        ("start_s", "f8"),
        ("box", "f8", 4),
        ("cover", "f8"),
        ("before", "i8"),  # Its row in the frame before, or -1 if it is new.
        ("false_cost", "f8"),  # Of this frame's box being no animal.
        ("merit", "f8"),  # All that speaks for its being an animal, including its likeliest forerunners.
    ],
    align=True,
)


class Pieces:
    """`current` has one row per detection of the latest frame, and `motions` the matching filters."""

    def __init__(self) -> None:
        self.current, self.motions = np.zeros(0, PIECE), np.zeros(0, MOTION)
        self.count = 0

    def extend(self, time_s: float, frame_s: float, detections: Detections, cut_all: bool) -> None:
        boxes, scores = (np.ascontiguousarray(x, float) for x in (detections.boxes, detections.scores))
        pieces, motions = np.empty(len(boxes), PIECE), np.empty(len(boxes), MOTION)
        pieces["box"] = boxes
        predicted = np.empty(len(self.motions), MOTION)
        self.count = _extend(
            self.current,
            self.motions,
            predicted,
            pieces,
            motions,
            self.count,
            time_s,
            frame_s,
            boxes,
            scores,
            0.0 if cut_all else LONGEST_S,
        )
        self.current, self.motions = pieces, motions


@kernel
def _extend(
    old: np.ndarray,
    old_motions: np.ndarray,
    predicted: np.ndarray,
    pieces: np.ndarray,
    motions: np.ndarray,
    count: int,
    time_s: float,
    frame_s: float,
    boxes: np.ndarray,
    scores: np.ndarray,
    longest_s: float,
) -> int:
    covers, doubled = _overlaps(boxes, scores)
    costs = np.full((len(old), len(boxes)), np.inf)
    for i in range(len(old)):
        motion.predict(old_motions[i], time_s, predicted[i])
        for j in range(len(boxes)):
            if not motion.out_of_reach(predicted[i], pieces[j]["box"]):
                costs[i, j] = motion.fit_cost(predicted[i], pieces[j]["box"], covers[j])

    for j in range(len(boxes)):
        piece, (i, sure) = pieces[j], _link(costs, j)
        piece["id"], piece["start_s"], piece["cover"], piece["before"] = count, time_s, covers[j], -1
        piece["merit"] = worth = _worth(scores[j], doubled[j], frame_s)
        if i < 0:
            motion.start(motions[j], time_s, pieces[j]["box"], covers[j])
            piece["false_cost"] = DOUBLE if doubled[j] else STRAY
            for rival in range(len(old)):
                if scores[j] < WEAK and old[rival]["merit"] < PROMISING and costs[rival, j] < STRAY:
                    piece["false_cost"] = min(piece["false_cost"], costs[rival, j], DOUBLE)
                piece["false_cost"] = min(piece["false_cost"], costs[rival, j] + ECHO)
        else:
            motions[j] = predicted[i]
            piece["false_cost"] = motion.correct(motions[j], pieces[j]["box"], covers[j])
            before = old[i]["merit"]
            piece["merit"] = min(max(before + worth, -PROMISING), 3 * PROVEN)
            promoted = before < PROMISING <= piece["merit"] or before < PROVEN <= piece["merit"]
            if not sure or promoted or time_s - old[i]["start_s"] >= longest_s:
                piece["false_cost"] += max(piece["merit"], 0.0)
            else:
                piece["id"], piece["start_s"], piece["before"] = old[i]["id"], old[i]["start_s"], i
        piece["false_cost"] += worth
        count += piece["before"] < 0
    return count


@helper
def _worth(score: float, doubled: bool, frame_s: float) -> float:
    """How much one more frame of a box speaks for its being an animal."""
    score = min(max(score, 0.1), 0.85)
    return min(frame_s, 0.5) * (SCORE_PER_S * math.log(score / (1 - score)) + LASTING_PER_S - doubled)


@helper
def _overlaps(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest share of each box that lies in another, and whether it doubles a stronger one."""
    covers, doubled = np.zeros(len(boxes)), np.zeros(len(boxes), np.bool_)
    for i in range(len(boxes)):
        area = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
        if not (0 < area < np.inf and boxes[i, 2] > boxes[i, 0] and 0 <= scores[i] < np.inf):
            raise ValueError(
                "a detection needs a finite box with x1 < x2 and y1 < y2, and a score of 0 or more"
            )
        for j in range(len(boxes)):
            width = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
            height = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
            if i != j and width > 0 and height > 0:
                covers[i] = max(covers[i], width * height / area)
                union = area + (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1]) - width * height
                doubled[i] |= scores[j] >= scores[i] and width * height > 0.5 * union
    return covers, doubled


@helper
def _link(costs: np.ndarray, j: int) -> tuple[int, bool]:
    """The row that column j suits best and is suited best by, or -1; and whether no rival comes close."""
    best, lowest = -1, WORST_LINK
    for i in range(len(costs)):
        if costs[i, j] < lowest:
            best, lowest = i, costs[i, j]
    if best < 0:
        return -1, False
    rivals = 0
    for i in range(len(costs)):
        rivals += costs[i, j] < lowest + MARGIN
    for other in range(costs.shape[1]):
        if costs[best, other] < lowest:
            return -1, False
        rivals += costs[best, other] < lowest + MARGIN
    return best, rivals == 2
