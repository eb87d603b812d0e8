"""The corrections file: swaps of two animals' numbers, moments that were checked, and names."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt

from lb_plugins.errors import InputError
from lb_plugins.formats.pen import Names
from lb_plugins.formats.settings_file import Section, read_settings
from lb_plugins.times import Clock, elapsed


class Checked(Section):
    """`animals` are the tracker's numbers at that time, whatever was corrected before."""

    animals: list[PositiveInt] = Field(min_length=1)
    time: str = Field(alias="from")


class Swap(Checked):
    animals: list[PositiveInt] = Field(min_length=2, max_length=2)


class Corrections(Section):
    """Once read, every time is in seconds."""

    swaps: list[Swap] = Field(default=[], max_length=10_000)
    checked: list[Checked] = Field(default=[], max_length=10_000)
    names: Names = Field(default={})

    def entries(self) -> dict[str, Checked]:
        """By the key that a message would name."""
        return {
            f"{key}.{n}": own for key in ("swaps", "checked") for n, own in enumerate(getattr(self, key), 1)
        }

    def settled(self) -> list[tuple[int, float]]:
        """The tracker's numbers, each with a time at which a person has made sure of it."""
        return [(animal, float(own.time)) for own in self.entries().values() for animal in own.animals]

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
    for where, swap in corrections.entries().items():
        try:
            time_s = clock.resolve(swap.time, from_s, to_s)
        except ValueError as error:
            raise InputError(f"{path}: {where}.from: {error}.") from error
        if not from_s <= time_s < to_s:
            raise InputError(
                f"{path}: {where}.from: {swap.time} is not in the run, {elapsed(from_s)} to {elapsed(to_s)}."
            )
        if (key := (time_s, frozenset(swap.animals))) in seen or len(key[1]) < len(swap.animals):
            raise InputError(f"{path}: {where}: it repeats another line, or names one animal twice.")
        seen.add(key)
        swap.time = repr(time_s)
    return corrections


def require_known(corrections: Corrections, where: str, animals: Collection[int]) -> None:
    named = {f"{key}.animals": own.animals for key, own in corrections.entries().items()}
    for key, numbers in (named | {"names": list(corrections.names)}).items():
        for number in set(numbers) - set(animals):
            raise InputError(f"{where}: {key}: there is no animal {number}. The run has {len(animals)}.")
