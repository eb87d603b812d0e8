from datetime import datetime, time, timedelta

import pytest
from openpyxl import Workbook

from lb_plugins.errors import InputError
from lb_plugins.formats.sheets import read_sheet
from lb_plugins.times import duration_s

COLUMNS = {"behavior": ["behaviour"], "start": ["from"], "stop": ["end", "to"]}
NEEDS = [("behavior", "start")]


def read(tmp_path, text):
    path = tmp_path / "sheet.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sheet(path, COLUMNS, NEEDS)


@pytest.mark.parametrize(
    "text",
    [
        "behavior,start,stop\nlying,1.5,90\n",
        "\ufeffPen 3, May\r\n\r\nBehaviour;FROM (s);End [s];\r\n;;\r\n lying ;1,5;90;\r\n",
        "note\tstop_s\tStart_s\tBEHAVIOR\nsaid, twice\t1:30\t1.5\tlying",
        'behavior,Start (min),Stop (ms)\rlying,"0,025",90000\r',
        "behavior,start,stop\nbehavior,start,stop\nlying,1.5,00:01:30\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    ((_, row),) = read(tmp_path, text).rows
    assert (row["behavior"], duration_s(row["start"]), duration_s(row["stop"])) == ("lying", 1.5, 90)


def test_preamble_line_numbers_and_other_columns(tmp_path):
    sheet = read(tmp_path, "Video,a.mp4\n\nbehavior,start (hh:mm),note\n\nlying,8:30,asleep\nwalking\n")
    assert sheet.preamble == [["Video", "a.mp4"]]
    assert sheet.rows == [
        (5, {"behavior": "lying", "start": "8:30:00"}),
        (6, {"behavior": "walking", "start": ""}),
    ]
    assert sheet.others == {"note": ["asleep", ""]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header row with the columns behavior, start"),
        ("", "no header row"),
        ("behavior,start\nlying,1,5\n", "line 2 has 3 cells"),
        ("behavior,start,Start\nlying,1,5\n", "line 1: the columns 'start' and 'Start'"),
        ("behavior,start\nliegen ä,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_excel_cells_read_as_they_are_shown(tmp_path):
    book = Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Data")
    values = [time(0, 1, 30, 500000), timedelta(hours=25), datetime(2024, 5, 1, 8), 2.0, time(1, 30)]
    for row in [["Pen 3"], ["Behavior", "Start"], *(["lying", value] for value in values)]:
        sheet.append(row)
    sheet["B7"].number_format = "h:mm"
    sheet.merge_cells("A3:A7")
    book.save(tmp_path / "a.xlsx")
    rows = [row for _, row in read_sheet(tmp_path / "a.xlsx", COLUMNS, NEEDS).rows]
    assert [row["start"] for row in rows] == ["0:01:30.500", "25:00:00", "2024-05-01 08:00:00", "2", "1:30"]
    assert {row["behavior"] for row in rows} == {"lying"}
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several worksheets"):
        read_sheet(tmp_path / "a.xlsx", COLUMNS, NEEDS)
