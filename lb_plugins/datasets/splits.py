"""Puts each labelled picture in a split."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lb_plugins.datasets.findings import Finding, Kind
from lb_plugins.datasets.leaks import copies, find_leaks
from lb_plugins.datasets.samples import Sample
from lb_plugins.datasets.sampling import held_out

_VAL = 0.2
_PURPOSE = {"val": "Validation", "test": "Testing"}


def assign_splits(
    samples: Sequence[Sample], findings: list[Finding], val: float | None, test: float | None, keep: bool
) -> list[str]:
    """Set each `split`, to None for a picture that must be left out, and say how it was done.

    The sources' own split stays if it is whole and has no leak, unless a share is given.
    """
    given, notes = Counter(sample.split for sample in samples), []
    listed_twice = [finding for finding in findings if finding.kind == Kind.LEAK]
    if keep:
        for sample in samples:
            sample.split = sample.split or "train"
        findings += find_leaks(samples)
        return [
            "The sources' own split is kept."
            + f" {given[None]:,} pictures with none are in train." * (None in given)
        ]
    if given["train"] and (given["val"] or given["test"]) and val is None and test is None:
        leaks = listed_twice + list(find_leaks(samples))
        faults = [finding for finding in leaks if finding.kind != Kind.SAME_SEQUENCE]
        if not faults and not given[None]:
            findings += leaks
            notes.append("The sources' own split is kept, since no leak was found in it.")
            return notes if given["val"] else [*notes, _hold(samples, "val", _VAL, findings)]
        cause = f"it leaks: {faults[0].text}" if faults else f"{given[None]:,} pictures are in no split"
        notes.append(f"The sources' own split is replaced, because {cause}. To keep it, give --keep-split.")
    findings[:] = [finding for finding in findings if finding.kind != Kind.LEAK]
    val = _VAL if val is None else val
    test = min(0.3, given["test"] / len(samples)) * bool(given["train"]) if test is None else test
    for sample in samples:
        sample.split = "train"
    for split, share in (("test", test), ("val", val / (1 - test))):
        if share:
            notes.append(_hold(samples, split, share, findings))
    return notes


def _hold(everything: Sequence[Sample], split: str, share: float, findings: list[Finding]) -> str:
    """Move that share of the training pictures to the split."""
    samples = [sample for sample in everything if sample.split == "train"]
    for held, how, by_video in _ways(samples, share):
        rest = [sample for sample in samples if sample not in held]
        leaking = dict(copies([sample for sample in samples if sample in held], rest))
        clean = len(held) - len(leaking)
        fair = share / 4 <= clean / len(samples) <= 0.75 and _classes(rest) == _classes(samples)
        if clean and (fair or not by_video):
            for sample in held:
                sample.split = None if sample in leaking else split
            for sample, twin in leaking.items():
                text = f"{sample.path} would be in {split}, but is a near copy of {twin.path}"
                findings.append(Finding(Kind.LEFT_OUT, text))
            return f"{_PURPOSE[split]} {how}"
    return (
        f"Nothing is left for {_PURPOSE[split].lower()}: the pictures are too few or too alike. "
        "Label another video before training."
    )


def _ways(samples: list[Sample], share: float) -> Iterator[tuple[set[Sample], str, bool]]:
    """What might be held out, the best first; how to say so; and whether it is whole videos."""
    videos = {sample.video for sample in samples}
    cause = "The pictures are from one video, or their names and folders do not tell videos apart"
    if len(videos) > 1:
        joined = _by_video(samples, _joined(samples), share)
        apart = _by_video(samples, {sample: sample.video for sample in samples}, share)
        costly = _miss(joined, samples, share) > _miss(apart, samples, share) + share / 2
        for held in (apart, joined) if costly else (joined, apart):
            names = sorted({sample.video for sample in held})
            listed = ", ".join(names[:5]) + ", …" * (len(names) > 5)
            yield held, f"is on {len(names)} of the {len(videos)} source videos: {listed}.", True
        cause = "Whole videos would leave too little to score on, or a class with nothing to train on"
    yield (
        _by_time(samples, share),
        f"is split by time, on the last pictures. {cause}. Scores will flatter: label another video.",
        False,
    )


def _joined(samples: list[Sample]) -> dict[Sample, Hashable]:
    """Groups by video, made one wherever two share a picture."""
    numbers = {name: at for at, name in enumerate(dict.fromkeys(sample.video for sample in samples))}
    ends = np.array([(numbers[a.video], numbers[b.video]) for a, b in copies(samples, samples)], int)
    graph = coo_array((np.ones(len(ends)), tuple(ends.reshape(-1, 2).T)), (len(numbers),) * 2)
    groups = connected_components(graph, directed=False)[1].tolist()
    return {sample: groups[numbers[sample.video]] for sample in samples}


def _by_video(samples: list[Sample], groups: dict[Sample, Hashable], share: float) -> set[Sample]:
    counts = defaultdict[Hashable, Counter[str]](Counter)
    for sample in samples:
        counts[groups[sample]].update(sample.classes)
    chosen = held_out(counts, share) if len(counts) > 1 else set()
    return {sample for sample in samples if groups[sample] in chosen}


def _by_time(samples: list[Sample], share: float) -> set[Sample]:
    """The last share of each video's pictures, with their copies."""
    videos = defaultdict[str, dict[str, None]](dict)
    for sample in sorted(samples, key=lambda sample: sample.moment):
        videos[sample.video][sample.original] = None
    late = set[str]()
    for own in videos.values():
        late.update(list(own)[max(1, len(own) - max(1, round(share * len(own)))) :])
    return {sample for sample in samples if sample.original in late}


def _classes(samples: list[Sample]) -> set[str]:
    return {box.label for sample in samples for box in sample.labels.boxes}


def _miss(held: set[Sample], samples: list[Sample], share: float) -> float:
    return abs(len(held) / len(samples) - share)
