"""herdsort, frame by frame."""

import numpy as np

from lb_plugins.boxes import Detections
from lb_plugins.ops.jit import kernel
from lb_plugins.tracking.herdsort import motion
from lb_plugins.tracking.herdsort.appearance import Appearance
from lb_plugins.tracking.herdsort.census import Census
from lb_plugins.tracking.herdsort.clutter import Clutter
from lb_plugins.tracking.herdsort.hypotheses import Hypotheses, Verdict
from lb_plugins.tracking.herdsort.motion import VALUE
from lb_plugins.tracking.herdsort.pieces import Pieces
from lb_plugins.tracking.herdsort.search import NOBODY
from lb_plugins.tracking.protocol import Embed, Sightings

SURE = 0.85  # An identity is shown at this probability,
WAIT_S = 1.5  # or at better than even once its piece is this old.
DECIDE_S = 2.0


class HerdSort:
    """Keeps N identities in a closed pen, by weighing many accounts of who is who against each other.

    `update` shows the identities that are likely now, and leaves a detection out while they are not.
    Hindsight reads `piece_ids` and `verdicts` after each update instead, and calls `finish` at the end.
    To name animals, set `examples` before the first update: an array of embeddings for each.

    Args:
        animals: How many the pen holds. Estimated when None.
        embed_all: Embed every box, and not only when in doubt or to refresh the gallery.
    """

    def __init__(self, animals: int | None = None, embed_all: bool = False) -> None:
        self.animals, self.embed_all = animals, embed_all
        self.examples: list[np.ndarray] = []
        self.reset()

    def reset(self) -> None:
        self._pieces, self._hypotheses = Pieces(), Hypotheses()
        self.census, self._clutter = Census(), Clutter()
        self._appearance: Appearance | None = None
        self._renumbering: np.ndarray | None = None
        self._time_s: float | None = None
        self._decided_s = -np.inf
        self._shown = np.zeros(0, np.int64)
        self.verdicts: list[Verdict] = []

    @property
    def piece_ids(self) -> np.ndarray:
        """The piece of each detection in the latest frame."""
        return self._pieces.current["id"]

    def update(self, time_s: float, detections: Detections, embed: Embed | None = None) -> Sightings:
        time_s, first, hypotheses = float(time_s), self._time_s is None, self._hypotheses
        frame_s = 0.2 if self._time_s is None else time_s - self._time_s
        if not frame_s > 0:
            raise ValueError(f"time must advance, but {time_s} s follows {self._time_s} s")
        self._time_s = time_s
        counted = self.census.update(time_s, detections)
        grown = hypotheses.admit(self.animals or max(len(self.examples), counted))
        renumbering, self._renumbering = self._renumbering, None
        if renumbering is not None:
            hypotheses.renumber(renumbering)
        detections = self._clutter.discount(self.census.rescaled(detections), hypotheses.animals, frame_s)
        self._pieces.extend(time_s, frame_s, detections, cut_all=grown or renumbering is not None)
        pieces = self._pieces.current
        hypotheses.advance(self._pieces, time_s, frame_s, first)
        if embed:
            self._look(time_s, frame_s, embed)
        hypotheses.recombine(by_name=bool(self._appearance and self._appearance.gallery.telling))

        self._shown = _choose(hypotheses.beliefs(self.piece_ids), pieces, self._shown, time_s)
        rows = (self._shown != NOBODY).nonzero()[0]
        sightings = Sightings(self._shown[rows] + 1, rows, _boxes(hypotheses.trails, pieces, rows))
        self.verdicts = []
        if time_s - self._decided_s >= DECIDE_S:
            self._decided_s, self.verdicts = time_s, self._decide(time_s, self.piece_ids)
        return sightings

    def finish(self) -> list[Verdict]:
        """Decide all that is still open."""
        return self._decide(np.inf, self.piece_ids[:0])

    def _look(self, time_s: float, frame_s: float, embed: Embed) -> None:
        appearance = self._appearance = self._appearance or Appearance(self.examples, self.embed_all)
        beliefs = self._hypotheses.beliefs(self.piece_ids)
        if looks := appearance.look(time_s, frame_s, self._pieces.current, beliefs, embed):
            for piece, evidence in looks:
                self._hypotheses.weigh(piece, evidence)
            self._renumbering = appearance.renumbering()

    def _decide(self, time_s: float, running: np.ndarray) -> list[Verdict]:
        verdicts = self._hypotheses.decide(time_s, running)
        if self._appearance is None:
            return verdicts
        return [v._replace(recognized=self._appearance.close(v.piece, v.animal)) for v in verdicts]


@kernel
def _choose(beliefs: np.ndarray, pieces: np.ndarray, shown_before: np.ndarray, time_s: float) -> np.ndarray:
    """The animal to show on each piece. One that is shown stays until it is surely wrong."""
    shown, holder = np.full(len(pieces), NOBODY), np.full(beliefs.shape[1], -1)
    for row in range(len(pieces)):
        animal = shown_before[pieces[row]["before"]] if pieces[row]["before"] >= 0 else NOBODY
        if animal == NOBODY or beliefs[row, animal] < 1 - SURE:
            animal, needed = NOBODY, SURE if time_s - pieces[row]["start_s"] < WAIT_S else 0.5
            for candidate in range(beliefs.shape[1] - 1):
                if beliefs[row, candidate] > needed:
                    animal = candidate
        if animal != NOBODY and (
            holder[animal] < 0 or beliefs[row, animal] > beliefs[holder[animal], animal]
        ):
            holder[animal] = row
    for animal in range(len(holder) - 1):
        if holder[animal] >= 0:
            shown[holder[animal]] = animal
    return shown


@kernel
def _boxes(trails: np.ndarray, pieces: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The filtered box of each row, from the likeliest trail through it."""
    boxes = np.empty((len(rows), 4))
    for n in range(len(rows)):
        for trail in trails:
            if trail["row"] == rows[n]:
                for k in range(2):
                    center = motion.estimate(trail["motion"], k, VALUE)
                    half = motion.estimate(trail["motion"], k + 2, VALUE) / 2
                    boxes[n, k], boxes[n, k + 2] = center - half, center + half
                break
    return boxes
