import numpy as np
import pytest

from lb_plugins.recognition.clips import cut, letterbox, pictures_at, sample_times, square_around
from lb_plugins.video.clock import Timed


@pytest.mark.parametrize(
    ("window_s", "times"), [(None, [1, 3, 5, 7]), (4, [2.5, 3.5, 4.5, 5.5]), (20, [1, 3, 5, 7])]
)
def test_uniform_times_are_the_middles_of_segments(window_s, times):
    assert sample_times(8, 4, window_s).tolist() == times


@pytest.mark.parametrize("sampling", ["segments", "random"])
def test_training_times_rise_within_a_window_anywhere_in_the_clip(sampling):
    np.random.seed(0)
    times = np.array([sample_times(8, 4, 2, sampling) for _ in range(500)])
    assert (np.diff(times) >= 0).all() and np.ptp(times, axis=1).max() <= 2
    assert 0 <= times.min() < 0.3 and 7.7 < times.max() <= 8
    one_in_each = [sample_times(4, 4, None, sampling).astype(int).tolist() == [0, 1, 2, 3] for _ in range(50)]
    assert all(one_in_each) == (sampling == "segments")


def test_pictures_follow_time_not_frame_numbers():
    spans = (0, 0.1), (0.1, 0.3), (0.3, 2)
    frames = [Timed(*span, lambda number=number: number) for number, span in enumerate(spans)]
    assert pictures_at(frames, np.array([0.05, 0.29, 0.7 - 0.4, 1.5, 9])) == [0, 1, 2, 2, 2]


def test_letterboxing_keeps_the_shape_and_gives_rgb():
    boxed = letterbox(np.full((30, 60, 3), (255, 0, 9), np.uint8), 40)
    assert boxed.shape == (40, 40, 3) and (boxed[10:30] == (9, 0, 255)).all()
    assert not boxed[:10].any() and not boxed[30:].any()


def test_a_crop_holds_the_whole_motion_and_is_black_outside_the_picture():
    box = square_around(np.array([[0, 0, 20, 10], [20, 0, 40, 10]]))
    assert box.tolist() == [-5, -20, 45, 30]
    crop = cut(np.ones((25, 100, 3), np.uint8), box)
    assert crop.shape == (50, 50, 3) and crop[20:45, 5:].all() and crop.sum() == 25 * 45 * 3
    assert not cut(np.ones((25, 100, 3), np.uint8), box + 200).any()
