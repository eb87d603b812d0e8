"""Matches the observer's names to the run's. Letter case and spacing do not count."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.formats.observations import NO_SUBJECT
from lb_plugins.formats.sheets import plain

OTHER = "(other)"


class Ethogram(NamedTuple):
    """The category of each of the observer's behaviors and of the run's. None is left out."""

    channel: str
    observer: dict[str, str | None]
    run: dict[str, str]


def listed(names: Iterable[object], most: int = 30) -> str:
    texts = list(dict.fromkeys(map(str, names)))
    return ", ".join(texts[:most]) + f" and {len(texts) - most} more" * (len(texts) > most)


def animal_name(animal: int, names: Mapping[str, str]) -> str:
    return names.get(str(animal)) or (str(animal) if animal else "whole view")


def renamings(option: str, pairs: Mapping[str, str], known: Iterable[str]) -> dict[str, str]:
    """By plain name. A name that the observer never used is a typing mistake, and must not pass unseen."""
    names = {plain(name): name for name in known if name}
    for name in pairs:
        if plain(name) not in names:
            raise InputError(f"{option}: the observer has no {name!r}, only {listed(names.values())}.")
    return {plain(name): target.strip() for name, target in pairs.items()}


def match_behaviors(
    coded: Sequence[str], renamed: Mapping[str, str], channels: Mapping[str, Sequence[str]], asked: str | None
) -> Ethogram:
    """Choose the channel too, unless `asked`; then behaviors that belong to another one are left out."""
    targets = {name: renamed.get(plain(name), name) for name in coded}
    found = {
        channel: {name: _behaviors(target, own) for name, target in targets.items()}
        for channel, own in channels.items()
    }
    unmatched = {channel: [name for name in coded if own[name] is None] for channel, own in found.items()}
    fewest = min(map(len, unmatched.values()))
    best = [channel for channel, own in unmatched.items() if len(own) == fewest]
    strangers = [name for name in coded if all(name in own for own in unmatched.values())]
    if asked is not None:
        best = [channel for channel in channels if plain(asked) in (plain(channel), plain(channel[5:]))][:1]
        if not best:
            raise InputError(f"The run has no channel {asked!r}, only {listed(channels)}.")
    if strangers:
        choices = "; ".join(f"{own}: {listed(channels[own])}" for own in (best if asked else channels))
        raise InputError(
            f"The run has no behavior {listed(repr(targets[own]) for own in strangers)}. "
            f"It has {choices}.\nMatch it with --behavior '{strangers[0]}=NAME', "
            f"or leave it out with --behavior '{strangers[0]}='."
        )
    if asked is None and (fewest or len(best) > 1):
        fitting = best if not fewest else [own for own in channels if len(unmatched[own]) < len(coded)]
        raise InputError(
            f"The observer's behaviors are in the channels {listed(fitting)}. Choose with --channel."
        )
    return _ethogram(best[0], found[best[0]], channels[best[0]])


def _behaviors(target: str, choices: Sequence[str]) -> tuple[str, ...] | None:
    known = {"other": OTHER, UNOBSERVED: UNOBSERVED} | {plain(choice): choice for choice in choices}
    if target in choices or plain(target) in known:
        return (target if target in choices else known[plain(target)],)
    parts = {plain(part) for part in target.split("+")} if target else set()
    chosen = tuple(choice for choice in choices if plain(choice) in parts)
    return chosen if len(chosen) == len(parts) else None


def _ethogram(channel: str, found: Mapping[str, tuple[str, ...] | None], choices: Sequence[str]) -> Ethogram:
    groups = {own for own in found.values() if own and own[0] in choices}
    if not groups:
        raise InputError(f"None of the observer's behaviors is in the channel {channel}: {listed(choices)}.")
    run = {behavior: behavior for behavior in choices}
    for behavior in choices:
        within = sorted("+".join(group) for group in groups if behavior in group)
        if len(within) > 1:
            raise InputError(f"--behavior puts {behavior!r} in both {within[0]} and {within[1]}. Choose one.")
        run[behavior] = within[0] if within else behavior
    return Ethogram(channel, {name: "+".join(own) if own else None for name, own in found.items()}, run)


def match_subjects(
    coded: Sequence[str], renamed: Mapping[str, str], animals: Sequence[int], names: Mapping[str, str]
) -> dict[str, int | None]:
    """By the animal's name, or else its number. None is left out."""
    known = {str(animal): animal for animal in animals}
    known |= {plain(animal_name(animal, names)): animal for animal in animals}
    if 0 in animals or len(animals) == 1:
        known[plain(NO_SUBJECT)] = min(animals)
    matched: dict[str, int | None] = {}
    taken: dict[int, str] = {}
    for subject in coded:
        target = plain(renamed.get(plain(subject), subject))
        animal = known.get(target, known.get(re.sub(r"^(?:animal ?)?0*(\d+)(?:[.,]0+)?$", r"\1", target)))
        if target and animal is None:
            choices = listed(f"{own} ({names[str(own)]})" if str(own) in names else own for own in animals)
            raise InputError(
                f"The run has no animal {renamed.get(plain(subject), subject)!r}. It has {choices}.\n"
                f"Match it with --subject '{subject}=NUMBER', or leave it out with --subject '{subject}='."
            )
        first = subject if animal is None else taken.setdefault(animal, subject)
        if plain(first) != plain(subject) and not {plain(first), plain(subject)} <= renamed.keys():
            raise InputError(
                f"Both {first!r} and {subject!r} would be animal {animal}. Match each with --subject."
            )
        matched[subject] = animal
    return matched
