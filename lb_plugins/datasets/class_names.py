"""Makes one class of several spellings, and points out names that may be slips."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from lb_plugins.datasets.findings import Finding, Kind
from lb_plugins.datasets.samples import Collection, Sample
from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.formats.sheets import plain
from lb_plugins.video.pictures import natural_order

MOST_CLASSES = 1000
UNNAMED = "unnamed"


def class_counts(found: Collection) -> dict[str, int]:
    """The boxes of each name: first those that YOLO sources number, in their order."""
    counts = Counter(box.label for sample in found.samples for box in sample.labels.boxes)
    names = dict.fromkeys([*found.names, *sorted(counts, key=natural_order)])
    if len(names) > MOST_CLASSES:
        raise InputError(f"The labels have {len(names):,} class names. The limit is {MOST_CLASSES:,}.")
    return {name: counts[name] for name in names}


def parse_renames(renames: Sequence[str]) -> dict[str, str]:
    """From texts of the form `old=new`."""
    pairs: dict[str, str] = {}
    for rename in renames:
        old, _, new = map(str.strip, rename.partition("="))
        if not new:
            raise InputError(f"--rename takes OLD=NEW, not {rename!r}.")
        if any(_key(old) == _key(other) and new != pairs[other] for other in pairs):
            raise InputError(f"--rename gives {old!r} twice.")
        pairs[old] = new
    return pairs


def unify(found: Collection, renames: dict[str, str]) -> list[str]:
    """Rename, join names that differ only in case or spacing, and list the classes."""
    counts, asked = class_counts(found), {}
    for old, new in renames.items():
        if _key(old) not in map(_key, counts):
            raise InputError(f"--rename names {old!r}, but the classes are: {', '.join(counts)}.")
        asked[_key(old)] = new
    spellings = {_key(name): name for name in asked.values()}
    for name in sorted(counts, key=lambda name: -counts[name]):
        spellings.setdefault(_key(name), " ".join(name.split()) or UNNAMED)
    final = {name: spellings[_key(asked.get(_key(name), name))] for name in counts}
    for name, new in final.items():
        if new == UNOBSERVED:
            raise InputError(
                f"The class name {new!r} is reserved. Give --rename '{name}=hidden', or the like."
            )
        if name != new:
            found.note(Kind.RENAMED, f"{name!r} ({counts[name]:,} boxes) is now {new!r}")
    for sample in found.samples:
        sample.labels.boxes = [box._replace(label=final[box.label]) for box in sample.labels.boxes]
    found.names = [final[name] for name in found.names]
    return list(class_counts(found))


def look_alikes(samples: Sequence[Sample], counts: dict[str, int]) -> Iterator[Finding]:
    examples = {box.label: sample for sample in reversed(samples) for box in sample.labels.boxes}
    alike = defaultdict[str, list[str]](list)
    for name in counts:
        for form in _forms(_key(name)):
            alike[form].append(name)
    for pair in dict.fromkeys(pair for names in alike.values() for pair in combinations(names, 2)):
        rare, common = sorted(pair, key=counts.__getitem__)
        a, b = _key(rare), _key(common)
        # Numbered animals are told apart on purpose, and so are eating and mating, or pig_a and pig_b.
        on_purpose = re.findall(r"\d+|\b\w\b", plain(rare)) != re.findall(r"\d+|\b\w\b", plain(common))
        if a == b or not (on_purpose or (a[0] != b[0] and len(a) == len(b) and sorted(a) != sorted(b))):
            text = f"{rare!r} ({counts[rare]:,} boxes) and {common!r} ({counts[common]:,})"
            example = examples.get(rare)
            yield Finding(
                Kind.LOOK_ALIKE,
                text + (f", as in {example.origin}" if example else ""),
                example.path if example else None,
            )


def _key(name: str) -> str:
    return re.sub(r"(?<=\w)[- ](?=\w)", "", plain(name)) or UNNAMED


def _forms(key: str) -> set[str]:
    """Two names share a form if they are one slip of the hand apart, or differ in an ending."""
    stem = re.sub(r"(\w)\1$", r"\1", re.sub(r"(?<=\w{3})(ing|e|s)$", "", key))
    slips = {key[:at] + key[at + 1 :] for at in range(len(key))} if len(key) > 4 else set()
    return {key, f"{stem}-", *slips}
