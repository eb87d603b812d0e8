"""Chooses what to validate on, keeping together what is too alike to be on both sides."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

Group = TypeVar("Group", bound=Hashable)
_TRIES = 200


def held_out(groups: Mapping[Group, Counter[str]], share: float) -> set[Group]:
    """Of two or more groups with counts by class, those that come nearest to that share of every class.

    Above all, no class is left without training examples, and then none without validation examples.
    """
    names, classes = list(groups), sorted({name for counts in groups.values() for name in counts})
    counts = np.array([[groups[group][name] for name in classes] for group in names], float)
    counts = np.c_[counts, counts.sum(1) + 1e-6]
    counts /= counts.sum(0)
    random, best = np.random.default_rng(0), (np.inf, np.zeros(0, int))
    for _ in range(_TRIES):
        order = random.permutation(len(names))
        taken = counts[order].cumsum(0)[:-1]
        costs = (np.abs(taken - share) + 100 * (taken > 1 - 1e-9) + (taken == 0)).sum(1)
        if costs.min() < best[0]:
            best = costs.min(), order[: costs.argmin() + 1]
    return {names[index] for index in best[1]}


def spread(count: int, most: int) -> np.ndarray:
    """Up to `most` of the indices below `count`, evenly apart."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
