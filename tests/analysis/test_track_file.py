import numpy as np
import pytest

from lb_plugins import InputError
from lb_plugins.analysis.track_file import track_file

LINES = [
    f"{frame},-1,{left + frame},0,100,100,0.9"
    for frame in range(1, 41) for left in (0, 400) if not 20 <= frame < 23
]  # fmt: skip


def track(tmp_path, lines=LINES, **options):
    (tmp_path / "det.txt").write_text("\n".join(lines))
    track_file(tmp_path / "det.txt", tmp_path / "new" / "out.txt", 5, **options)
    return np.loadtxt(tmp_path / "new" / "out.txt", delimiter=",")


@pytest.mark.parametrize(
    "tracker",
    ["herdsort", "extremeid", "bytetrack", "ocsort", "botsort", "deepocsort", "boosttrack"],
)
def test_any_tracker_online_and_with_hindsight(tmp_path, tracker):
    online, hindsight = (track(tmp_path, tracker=tracker, online=online) for online in (True, False))
    assert online.shape[1] == 10 and 21 not in online[:, 0]
    assert online[:, 1].min() == 1
    assert set(hindsight[:, 1]) == set(online[:, 1])
    assert np.allclose(hindsight[:, 2] % 400, hindsight[:, 0], atol=3)


def test_a_tracker_that_needs_the_pictures_size_says_so(tmp_path):
    with pytest.raises(InputError, match="frame_width"):
        track(tmp_path, tracker="sfsort")
    assert len(track(tmp_path, tracker="sfsort", options={"frame_width": 640, "frame_height": 480})) > 70


def test_bridged_boxes_have_the_score_zero(tmp_path):
    rows = track(tmp_path)
    assert len(rows) == 80 and set(rows[rows[:, 6] == 0, 0]) == {20, 21, 22}


def test_a_box_repeated_under_another_class_is_one_animal(tmp_path):
    assert np.array_equal(
        track(tmp_path), track(tmp_path, LINES + [line[:-1] + "8" for line in LINES], animals=4)
    )


def test_frames_that_were_skipped_throughout_are_not_misses(tmp_path):
    lines = [f"{6 * int(line.split(',')[0])},{line.partition(',')[2]}" for line in LINES]
    assert len(track(tmp_path, lines)) == 80


@pytest.mark.parametrize(
    ("tracker", "warning"), [("herdsort", "2 were detected"), ("bytetrack", "handed out 2")]
)
def test_a_wrong_number_of_animals_is_pointed_out(tmp_path, tracker, warning):
    (tmp_path / "det.txt").write_text("\n".join(LINES))
    assert warning in track_file(tmp_path / "det.txt", tmp_path / "out.txt", 5, 1, tracker).warnings[0]


def test_the_order_of_the_lines_does_not_matter(tmp_path):
    assert np.array_equal(track(tmp_path), track(tmp_path, np.random.default_rng(0).permutation(LINES)))


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ("41,-1,0,0,9,9,87", {}, "line 75: the score is 87"),
        ("170000000,-1,0,0,9,9,1", {}, "is over 3,000,000"),
        ("", {"tracker": "strongsort"}, "no tracker 'strongsort' that works from boxes"),
        ("", {"tracker": "bytetrack", "options": {"nope": 1}}, "nope"),
        ("", {"tracker": "bytetrack", "options": {"track_thresh": "hi"}}, "must be a number"),
        ("", {"tracker": "extremeid", "options": {"min_score": 30}}, "from 0 to 1"),
        ("", {"animals": 0}, "animals must be"),
    ],
)
def test_bad_input_leaves_an_earlier_result_alone(tmp_path, line, options, cause):
    before = track(tmp_path)
    with pytest.raises(InputError, match=cause):
        track(tmp_path, [*LINES, line], **options)
    assert np.array_equal(np.loadtxt(tmp_path / "new" / "out.txt", delimiter=","), before)


def test_the_command(command, tmp_path):
    (tmp_path / "det.txt").write_text("\n".join(LINES))
    arguments = "lb", "track", "det.txt", "--fps", 5, "--tracker", "extremeid", "--set", "extreme_id=False"
    assert "2 identities over 40 frames" in command(*arguments, "--out", "out.txt").stdout
    assert "is the input" in command(*arguments, "--out", "./det.txt", ok=False).stderr
