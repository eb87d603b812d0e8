import pytest

from lb_plugins import InputError
from lb_plugins.formats.mot import read_rows

WANTED = [(1, 7, (10.5, 20, 40.5, 60), 0.9), (2, 7, (11, 20, 41, 60), None)]
CLEAN = "1,7,10.5,20,30,40,0.9,-1,-1,-1\n2,7,11,20,30,40,-1,-1,-1,-1\n"


def read(tmp_path, text, *columns):
    (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [row[1:] for row in read_rows(tmp_path / "a.txt", *columns)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n") + ",,,,\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace(",", " , "),
        "Pen 3, 2024\n\nframe,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + CLEAN,
        'Score,Frame,ID,x1,y1,x2,y2\n"0.9","1.0","7","10.5","20","40.5","60"\n-1,2,7,11,20,41,6e1',
        '1,7,"10,5",20,30,40,"0,9"\n2,7,11,20,30,40',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == WANTED


def test_darklabel_columns(tmp_path):
    rows = read(tmp_path, "0,big pig,3,50,50,20,10\n", ["fn", "cname", "id", "cx", "cy", "w", "h"])
    assert rows == [(0, 3, (40, 45, 60, 55), None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no boxes"),
        (CLEAN + "3,7,10,20", "line 3: column 5, w"),
        (CLEAN + "3,7,nan,20,30,40", "line 3: column 3, x1"),
        (CLEAN + "3.5,7,1,20,30,40", "whole numbers"),
        (CLEAN + "3,7,1,20,-30,40", "negative width"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_refusals_name_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
