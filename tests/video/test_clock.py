from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.video.clock import Stamped, on_clock, sample


def spans(times, fps=5):
    return [frame[:2] for frame in sample(on_clock((Stamped(t, False, None) for t in times), 0.04), fps)]


def gaps(times):
    return [(a[1], b[0]) for a, b in pairwise(spans(times)) if b[0] > a[1]]


@pytest.mark.parametrize(
    ("times", "wanted_gaps", "span_s"),
    [
        (np.arange(50) / 25 + 50_000, [], 2),
        (np.arange(50) / 25 - 1, [], 2),
        (np.r_[np.arange(50) / 25, np.arange(50) / 25], [], 4),
        (np.r_[np.arange(50) / 25, 7 + np.arange(50) / 25], [(2, 7)], 9),
        (np.r_[np.arange(50) / 25, 2 + np.arange(10.0)], [], 12),
        (np.r_[np.arange(10.0), 10 + np.arange(50) / 25], [], 12),
        (np.r_[np.arange(50) / 25, 7, 12 + np.arange(50) / 25], [(2, 7), (7.04, 12)], 14),
        (np.arange(10) * 30.0, [], 300),
        ([3.0], [], 0.04),
        (np.r_[np.arange(25) / 25, 3000, np.arange(26, 50) / 25], [], 2),
        (
            np.r_[np.arange(25) / 25, 60, 120, 180, 240],
            [(1, 60), (60.04, 120), (120.04, 180), (180.04, 240)],
            240.04,
        ),
    ],
    ids=[
        "offset",
        "negative",
        "restart",
        "hole",
        "slower",
        "faster",
        "lone frame",
        "time lapse",
        "one frame",
        "blip",
        "triggered",
    ],
)
def test_time_comes_from_the_timestamps(times, wanted_gaps, span_s):
    assert gaps(times) == wanted_gaps
    assert spans(times)[-1][1] == span_s


@given(st.lists(st.sampled_from([-9, -0.04, 0, 0.033, 0.04, 0.2, 1, 30]), min_size=1), st.floats(0.1, 60))
def test_spans_never_overlap_and_sampling_loses_no_time(steps, fps):
    sampled, every = spans(np.cumsum(steps), fps), spans(np.cumsum(steps), 1e6)
    assert sampled[0][0] == 0
    assert all(start < end for start, end in sampled)
    assert all(a[1] <= b[0] for a, b in pairwise(sampled))
    assert sum(end - start for start, end in sampled) == pytest.approx(
        sum(end - start for start, end in every)
    )
