"""What each animal looks like, and how much a look at one is worth."""

from collections import deque
from typing import NamedTuple

import numpy as np

EXAMPLES = 24  # Per animal, besides any that were given.
LASTING = 6  # The first few are never replaced.
NEAREST = 3
FEWEST_PAIRS = 6
STRONGEST = 5.0  # No one look counts for more, in log odds.
PAIR_S = 30.0


class Look(NamedTuple):
    time_s: float
    place: np.ndarray
    vector: np.ndarray

    def distance(self, other: "Look") -> float:
        return float(np.hypot(*(self.place - other.place)))


class Gallery:
    """Examples of each animal, as unit vectors.

    Networks differ in what a given similarity means, and a poor one sees mostly the floor. So the scale is
    learned from the recording: two looks at one animal that has moved between them, against looks at two
    animals that were no farther apart.
    """

    def __init__(self, given: list[np.ndarray]) -> None:
        self._examples = {animal: list(vectors) for animal, vectors in enumerate(given)}
        self._given = {animal: len(vectors) for animal, vectors in enumerate(given)}
        self.unconfirmed = set(self._given)  # Named animals that have not been recognized yet.
        self._last: dict[int, Look] = {}
        self._same: deque[float] = deque(maxlen=300)
        self._different: deque[float] = deque(maxlen=300)
        self._rng = np.random.default_rng(0)
        self._slope = self._typical = self._convincing = 0.0
        for animal, vectors in enumerate(given):
            self._same.extend(np.einsum("ij,ij->i", vectors[1:], vectors[:-1])[:FEWEST_PAIRS])
            self._different.extend(other[0] @ vectors[0] for other in given[:animal])
        self._calibrate(1)

    @property
    def telling(self) -> bool:
        """Whether looks have proved to tell the animals apart."""
        return self._slope > 0

    def size(self, animal: int) -> int:
        return len(self._examples.get(animal, ()))

    def evidence(self, vector: np.ndarray, animals: int) -> np.ndarray:
        """The log likelihood of the look for each animal, the best at 0. All are 0 if it fits no one."""
        similarities = self._similarities(vector, animals)
        slope = self._slope if similarities.max() >= self._typical else 0.0
        return np.maximum(slope * (similarities - similarities.max()), -STRONGEST)

    def learn(self, animal: int, time_s: float, box: np.ndarray, vector: np.ndarray) -> None:
        """Take a clear look at an animal that tracking is sure of, and keep it if it fits that animal."""
        look = Look(time_s, (box[:2] + box[2:]) / 2, vector)
        last, self._last[animal] = self._last.get(animal, look), look
        moved = last.distance(look) > (box[2:] - box[:2]).mean()
        if moved and time_s - last.time_s < PAIR_S:
            self._compare(last, look)
        examples = self._examples.setdefault(animal, [])
        if not self._fits(animal, vector):
            return
        self.unconfirmed.discard(animal)
        given = self._given.get(animal, 0)
        if len(examples) < given + EXAMPLES:
            if moved or len(examples) < NEAREST or time_s - last.time_s > PAIR_S:
                examples.append(vector)
        elif self._rng.random() < (0.3 if moved else 0.02):
            examples[self._rng.integers(given + LASTING, len(examples))] = vector

    def _compare(self, last: Look, look: Look) -> None:
        reach = 1.25 * last.distance(look)
        others = [seen for seen in self._last.values() if seen is not look]
        if near := [
            seen.vector @ own.vector for seen in others for own in (last, look) if seen.distance(own) < reach
        ]:
            self._same.append(look.vector @ last.vector)
            self._different.extend(near)
            self._calibrate(FEWEST_PAIRS)

    def _fits(self, animal: int, vector: np.ndarray) -> bool:
        """Until a named animal is found, any animal may be it, and being the closest is not enough."""
        similarities = self._similarities(vector, max(self._examples) + 1)
        if animal in self.unconfirmed:
            rivals = [self._similarity(seen.vector, animal) for seen in self._last.values()]
            return self.telling and similarities[animal] >= max(*rivals, *similarities, self._convincing)
        if not self._examples[animal]:
            return not self.unconfirmed or (
                self.telling and similarities[list(self.unconfirmed)].max() < self._convincing
            )
        return similarities.argmax() == animal

    def renumber(self, numbers: np.ndarray) -> None:
        """The animal that was followed as `a` is `numbers[a]`. The examples were right all along."""
        self._last = {int(numbers[animal]): seen for animal, seen in self._last.items()}

    def _similarities(self, vector: np.ndarray, animals: int) -> np.ndarray:
        similarities = np.full(animals, self._typical)  # An animal with no examples may look like anything.
        for animal, examples in self._examples.items():
            if examples:
                similarities[animal] = self._similarity(vector, animal)
        return similarities

    def _similarity(self, vector: np.ndarray, animal: int) -> float:
        return np.sort(np.array(self._examples[animal]) @ vector)[-NEAREST:].mean()

    def _calibrate(self, fewest: int) -> None:
        """Linear discriminant analysis, on quartiles because some pairs straddle a swap."""
        if len(self._same) < fewest or not self._different:
            return
        same, different = (np.percentile(pairs, [25, 50, 75]) for pairs in (self._same, self._different))
        apart = same[1] - different[1]
        variance = ((same[2] - same[0]) ** 2 + (different[2] - different[0]) ** 2) / (2 * 1.35**2)
        self._slope = (
            apart / (variance + (apart / 4) ** 2) if apart > 0 and apart**2 > 1.5 * variance else 0.0
        )
        self._typical = (same[1] + different[1]) / 2
        self._convincing = same[1] - apart / 4
