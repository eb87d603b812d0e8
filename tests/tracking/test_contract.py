"""What every tracker of ours promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins import InputError
from lb_plugins.boxes import Detections
from lb_plugins.tracking.factory import create_plugin_tracker
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import IdentityLedger

every_tracker = pytest.mark.parametrize("name", ["herdsort", "extremeid"])
TWO = Detections.from_rows([[0, 0, 50, 50, 0.9, 0], [200, 0, 250, 50, 0.9, 1]])


def chaos(seed, reid):
    """Boxes that crowd, jump, double, vanish and trade their looks, at an uneven rate."""
    rng = np.random.default_rng(seed)
    places, looks, time_s = rng.uniform(0, 200, (7, 2)), np.eye(7), 0.0
    for frame in range(80):
        places += rng.standard_t(2, places.shape) * 6
        looks = rng.permutation(looks) if frame % 30 == 29 else looks
        shown = rng.permutation(np.repeat(np.arange(7), rng.choice(3, 7, p=[0.2, 0.7, 0.1])))
        corner, step_s = places[shown], rng.choice([0.04, 0.2, 1, 20], p=[0.1, 0.5, 0.38, 0.02])
        rows = np.c_[
            corner, corner + rng.uniform(45, 55, corner.shape), rng.uniform(0.2, 1, len(shown)), shown % 2
        ]
        embed = looks[shown].__getitem__ if reid else None
        yield Moment(frame, time_s, time_s + step_s, Detections.from_rows(rows), embed)
        time_s += step_s


@every_tracker
@given(seed=st.integers(0, 9999), animals=st.integers(1, 9), online=st.booleans(), reid=st.booleans())
def test_no_frame_holds_an_id_twice_or_above_n(name, seed, animals, online, reid):
    tracker = create_plugin_tracker(name, animals, {})
    for _, tracks in follow(chaos(seed, reid), tracker, IdentityLedger(), online):
        assert not tracks.select("frame", "animal").is_duplicated().any()
        assert tracks["animal"].is_between(1, animals).all()
        assert tracks["identity_confidence"].drop_nulls().is_between(0, 1 + 1e-6).all()
        assert np.isfinite(tracks.select("x1", "y1", "x2", "y2").to_numpy()).all()


@every_tracker
def test_empty_frames_give_empty_output_and_time_advances(name):
    tracker = create_plugin_tracker(name, None, {})
    results = [tracker.update(index / 5, TWO[np.full(2, 2 < index < 9 or index > 14)]) for index in range(20)]
    assert [part.shape for part in results[0]] == [part.shape for part in results[12]] == [(0,), (0,), (0, 4)]
    assert results[8].animals.tolist() == results[19].animals.tolist() == [1, 2]


@every_tracker
def test_two_pens_in_one_process_are_each_numbered_from_1_and_reset_starts_over(name):
    pens = [create_plugin_tracker(name, 2, {}) for _ in range(2)]
    for _ in range(2):
        last = [[pen.update(index / 5, TWO) for pen in pens] for index in range(5)][-1]
        assert [sorted(sightings.animals) for sightings in last] == [[1, 2], [1, 2]]
        for pen in pens:
            pen.reset()


@pytest.mark.parametrize(
    ("options", "cause"), [({"age": 3}, "no setting 'age'"), ({"extreme_id": "no"}, "true or false")]
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        create_plugin_tracker("extremeid", None, options)
