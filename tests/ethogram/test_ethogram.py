import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.ethogram.behavior import label_frames
from lb_plugins.ethogram.bouts import add_unobserved, find_bouts
from lb_plugins.ethogram.budget import time_budget


def bouts_of(script, smooth_s=2):
    """One letter per frame at 5 fps: a behavior, "." for a miss, or "|" for a frame that the camera lost."""
    kept = [(n, n / 5, (n + 1) / 5, letter) for n, letter in enumerate(script) if letter != "|"]
    frames = pl.DataFrame(kept, ["frame", "time_s", "end_s", "behavior"], orient="row")
    sightings = frames.filter(pl.col("behavior") != ".").with_columns(animal=1, confidence=0.9)
    found = find_bouts(label_frames(frames.drop("behavior"), sightings, smooth_s), "detector")
    return add_unobserved(found, [row[1:3] for row in kept], [1, 2], "detector")


def story(script):
    return bouts_of(script).filter(animal=1).select("behavior", "start_s", "end_s", "inferred_s").rows()


def test_flicker_is_absorbed_and_changes_keep_their_time():
    assert story("aaaaabaaaaaaaaa" + "bbbbbbbbbb" + "aaaaaaabaa") == [
        ("a", 0, 3, 0),
        ("b", 3, 5, 0),
        ("a", 5, 7, 0),
    ]


@given(st.text("ab", min_size=1, max_size=150))
def test_an_undecided_detector_makes_no_short_bouts(script):
    assert (bouts_of(script).filter(animal=1)["duration_s"][1:-1] >= 1).all()


@given(st.text("abc", min_size=1, max_size=30))
def test_no_smoothing_keeps_every_frame(script):
    bouts = bouts_of(script, 0).filter(animal=1).select("behavior", "duration_s").rows()
    assert "".join(letter * round(seconds * 5) for letter, seconds in bouts) == script


def test_a_miss_of_two_seconds_keeps_the_behavior():
    assert story("aaaaa" + "." * 10 + "bbbbb..") == [("a", 0, 3, 2), ("b", 3, 4.4, 0.4)]


def test_a_longer_miss_is_unobserved_throughout():
    assert story("aaaaa" + "." * 11 + "aaaa") == [("a", 0, 1, 0), ("unobserved", 1, 3.2, 0), ("a", 3.2, 4, 0)]


def test_nothing_carries_over_a_gap():
    assert story("aaaaa|.b|a") == [
        ("a", 0, 1, 0),
        ("unobserved", 1.2, 1.4, 0),
        ("b", 1.4, 1.6, 0),
        ("a", 1.8, 2, 0),
    ]


def test_shares_are_of_observed_time_and_zeros_are_listed():
    budget = time_budget(bouts_of("a" * 30 + "." * 20 + "b" * 10), ["a", "b", "c"])
    assert budget.select("behavior", "seconds", "share", "bouts").rows() == [
        ("a", 6, 0.75, 1), ("b", 2, 0.25, 1), ("c", 0, 0, 0), ("unobserved", 4, None, 1),
        ("a", 0, None, 0), ("b", 0, None, 0), ("c", 0, None, 0), ("unobserved", 12, None, 1),
    ]  # fmt: skip


@given(st.lists(st.tuples(st.sampled_from("ab.|"), st.integers(1, 14))), st.sampled_from([0, 0.5, 2]))
def test_bouts_never_overlap_and_budgets_add_up(runs, smooth_s):
    script = "." + "".join(letter * count for letter, count in runs)
    bouts = bouts_of(script, smooth_s)
    assert bouts.filter(pl.col("start_s") < pl.col("end_s").shift().over("animal")).is_empty()
    assert (bouts["duration_s"] > 0).all() and (bouts["inferred_s"] <= bouts["duration_s"]).all()
    totals = time_budget(bouts, ["a", "b"]).group_by("animal").agg(pl.col("seconds").sum())["seconds"]
    assert totals.to_list() == pytest.approx([len(script.replace("|", "")) / 5] * 2)
