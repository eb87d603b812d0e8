import pytest

from lb_plugins import InputError
from lb_plugins.formats.clip_lists import read_classes, read_clips, read_subject, write_lists


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "day 1").mkdir()
    (tmp_path / "day 1" / "牛.mp4").touch()
    write_lists(tmp_path, ["lying", "being mounted"], [("val", "day 1/牛.mp4", "being mounted")], "animals")
    return tmp_path


def test_what_is_written_is_read(folder):
    assert read_classes(folder) == ["lying", "being mounted"] and read_subject(folder) == "animals"
    assert read_clips(folder, "val.txt") == [(folder / "day 1" / "牛.mp4", "being mounted")]


def test_a_list_from_windows_is_read(folder):
    (folder / "val.txt").write_bytes('\r\n"day 1\\牛.mp4"\t0 \r\n\r\n'.encode("utf-8-sig"))
    assert read_clips(folder, "val.txt") == [(folder / "day 1" / "牛.mp4", "lying")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("classes.txt", "lying\n\nwalking", "no empty line between"),
        ("classes.txt", "lying\nLying", "twice"),
        ("classes.txt", "lying\nunobserved", "reserved"),
        ("val.txt", "\nday 1/牛.mp4 2", "line 2: expected a path and a class from 0 to 1"),
        ("val.txt", "gone.mp4 0", "gone.mp4 does not exist"),
        ("val.txt", "", "lists no clips"),
    ],
)
def test_mistakes_are_named(name, content, message, folder):
    (folder / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_clips(folder, "val.txt")
