"""The corrections file: swaps of two animals' numbers, and names."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt

from lb_plugins.errors import InputError
from lb_plugins.formats.pen import Names
from lb_plugins.formats.settings_file import Section, read_settings
from lb_plugins.times import Clock, elapsed


class Swap(Section):
    """`animals` are the tracker's numbers at that time, so no swap depends on another."""

    animals: tuple[PositiveInt, PositiveInt]
    time: str = Field(alias="from")


class Corrections(Section):
    """Once read, every time is in seconds."""

    swaps: list[Swap] = Field(default=[], max_length=10_000)
    names: Names = Field(default={})

    def numbering(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Rising times from 0, and from each on, the animal that each of the tracker's numbers stands for."""
        swaps = sorted(self.swaps, key=lambda swap: float(swap.time))
        animals = np.tile(np.arange(most + 1, dtype=np.int32), (len(swaps) + 1, 1))
        for row, swap in enumerate(swaps, 1):
            animals[row] = animals[row - 1]
            animals[row, list(swap.animals)] = animals[row, list(swap.animals[::-1])]
        return np.array([0, *(float(swap.time) for swap in swaps)]), animals


def read_corrections(path: Path, clock: Clock, from_s: float, to_s: float) -> Corrections:
    corrections, seen = read_settings(path, Corrections), set()
    for number, swap in enumerate(corrections.swaps, 1):
        try:
            time_s = clock.resolve(swap.time, from_s, to_s)
        except ValueError as error:
            raise InputError(f"{path}: swaps.{number}.from: {error}.") from error
        if not from_s <= time_s < to_s:
            raise InputError(
                f"{path}: swaps.{number}.from: {swap.time} is not in the run, "
                f"{elapsed(from_s)} to {elapsed(to_s)}."
            )
        if (key := (time_s, frozenset(swap.animals))) in seen or len(key[1]) < 2:
            raise InputError(
                f"{path}: swaps.{number}: it repeats an earlier swap, or names one animal twice."
            )
        seen.add(key)
        swap.time = repr(time_s)
    return corrections


def require_known(corrections: Corrections, where: str, animals: Collection[int]) -> None:
    named = {f"swaps.{number}.animals": swap.animals for number, swap in enumerate(corrections.swaps, 1)}
    for key, numbers in (named | {"names": tuple(corrections.names)}).items():
        for number in set(numbers) - set(animals):
            raise InputError(f"{where}: {key}: there is no animal {number}. The run has {len(animals)}.")
