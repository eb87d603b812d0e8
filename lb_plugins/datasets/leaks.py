"""What makes a held-out picture too like one that the model has seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from lb_plugins.datasets.findings import Finding, Kind
from lb_plugins.datasets.likeness import near_copies
from lb_plugins.datasets.samples import Sample
from lb_plugins.formats.labelled import SPLITS


def copies(samples: Sequence[Sample], among: Sequence[Sample]) -> list[tuple[Sample, Sample]]:
    """Pairs that look alike, or whose names say that one was made from the other."""
    thumbnails = [np.array([sample.thumbnail for sample in side]) for side in (samples, among)]
    pairs = [(samples[ours], among[theirs]) for ours, theirs in near_copies(thumbnails[0], thumbnails[1])]
    by_original = {sample.original: sample for sample in among}
    for sample in samples:
        # Splits may each be numbered from 1, so the very same name shows nothing.
        if (other := by_original.get(sample.original)) and other.path.stem != sample.path.stem:
            pairs.append((sample, other))
    return pairs


def find_leaks(samples: Sequence[Sample]) -> Iterator[Finding]:
    sides = {split: [sample for sample in samples if sample.split == split] for split in SPLITS}
    for seen, held in combinations(SPLITS, 2):
        for sample, twin in dict(copies(sides[held], sides[seen])).items():
            yield Finding(
                Kind.LEAK, f"{sample.path} ({held}) and {twin.path} ({seen})", sample.path, twin.path
            )
    videos = defaultdict[str, list[Sample]](list)
    for sample in samples:
        if sample.split:
            videos[sample.video].append(sample)
    for video, own in videos.items():
        if len(splits := {sample.split for sample in own}) == 1:
            continue
        order = [sample.split for sample in sorted(own, key=lambda sample: sample.moment)]
        where = " and ".join(filter(splits.__contains__, SPLITS))
        if not own[0].named and len({sample.moment for sample in own}) == 1:
            yield Finding(Kind.SAME_SEQUENCE, f"{video}: names do not tell whether {where} show other videos")
        elif sum(a != b for a, b in pairwise(order)) < len(splits):
            yield Finding(
                Kind.SAME_SEQUENCE, f"{video} is cut by time into {where}: scores hold for that video only"
            )
        elif own[0].named:
            yield Finding(Kind.SHARED_VIDEO, f"{video} is in {where}")
        else:
            yield Finding(
                Kind.SHARED_VIDEO, f"the pictures of {video}, going by their numbers, are in {where}"
            )
