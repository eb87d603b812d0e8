"""Tables that people type: CSV, TSV and XLSX, with the header found by its names."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from lb_plugins.errors import InputError, describe
from lb_plugins.formats.files import read_text

Lines = list[tuple[int, list[str]]]
_UNITS = {
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "ms": "ms msec millisecond milliseconds",
    "frames": "frame frames",
    "h:mm": "h:mm hh:mm",
}
_UNIT = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
_TITLE = re.compile(rf"(.+?)(?: ?[(\[] ?(?:in )?(.*?) ?[)\]]|(?: in |, | ?/ ?| )({'|'.join(_UNIT)}))?:?")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


class Sheet(NamedTuple):
    """Every row has each column that was found. A unit in the header is moved into the cells: `1.5 min`."""

    name: str
    """The worksheet's, or empty for a text file."""
    preamble: list[list[str]]
    columns: frozenset[str]
    rows: list[tuple[int, dict[str, str]]]
    others: dict[str, list[str]]
    """The columns that were not asked for, by title, with a cell for each row."""


def plain(name: str) -> str:
    """What is left of a name when letter case, spacing and the encoding of accents are ignored."""
    return " ".join(re.split(r"[\s_]+", unicodedata.normalize("NFKC", name).casefold())).strip()


def read_sheet(path: Path, columns: Mapping[str, Sequence[str]], needs: Sequence[Sequence[str]]) -> Sheet:
    """`columns` gives the synonyms of each name, best first. A header has all the names of one of `needs`."""
    first, *more = read_sheets(path, columns, needs)
    if more:
        names = ", ".join(sheet.name for sheet in (first, *more))
        raise InputError(f"{path} has such a table on several worksheets ({names}). Save the one to use.")
    return first


def read_sheets(
    path: Path, columns: Mapping[str, Sequence[str]], needs: Sequence[Sequence[str]]
) -> list[Sheet]:
    """As `read_sheet`, for every worksheet that has the header."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: {path.suffix} files cannot be read. Save it as XLSX, or as CSV UTF-8.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        readings = {name: [lines] for name, lines in _worksheets(path).items()}
    else:
        text = read_text(path)
        readings = {"": [_lines(text, separator) for separator in ",;\t|"]}
    sheets = []
    for name, alternatives in readings.items():
        headers = [
            (found, lines, index)
            for lines in alternatives
            for index, (_, cells) in enumerate(lines[:500])
            if (found := _places(cells, columns)) and any(found.keys() >= set(need) for need in needs)
        ]
        if headers:
            # A title can have one of the names. The header has the most, and of those the most cells.
            found, lines, index = max(headers, key=lambda own: (len(own[0]), len(own[1][own[2]][1]) > 1))
            sheets.append(_sheet(path, name, lines, index, found))
    if not sheets:
        wanted = "; or ".join(", ".join(need) for need in needs)
        raise InputError(f"{path} has no header row with the columns {wanted}.")
    return sheets


def _sheet(path: Path, name: str, lines: Lines, index: int, found: dict[str, list[int]]) -> Sheet:
    header_line, header = lines[index]
    for places in found.values():
        if len(places) > 1:
            titles = " and ".join(repr(header[place]) for place in places)
            raise InputError(f"{path}, line {header_line}: the columns {titles} say the same. Keep one.")
    body = [(number, cells) for number, cells in lines[index + 1 :] if cells != header]
    for number, cells in body:
        if not name and any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {number} has {len(cells)} cells, and the header {len(header)}. "
                "Put quotes around a cell that holds the separator, such as a decimal comma."
            )
    body = [(number, cells + [""] * (len(header) - len(cells))) for number, cells in body]
    where = {ours: (place, _title(header[place])[1]) for ours, (place,) in found.items()}
    rows = [
        (number, {ours: _with_unit(cells[place], unit) for ours, (place, unit) in where.items()})
        for number, cells in body
    ]
    others: dict[str, list[str]] = {}
    for place, title in enumerate(header):
        if title and [place] not in found.values():
            others[f"{title} (column {place + 1})" if title in others else title] = [
                cells[place] for _, cells in body
            ]
    return Sheet(name, [cells for _, cells in lines[:index]], frozenset(found), rows, others)


def _title(cell: str) -> tuple[str, str]:
    """The name and the unit."""
    match = _TITLE.fullmatch(plain(cell).lstrip("# "))
    return (match[1], _UNIT.get(match[2] or match[3], "")) if match else ("", "")


def _places(cells: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    titles = [re.sub(r"[ .-]", "", _title(cell)[0]) for cell in cells]
    found = {}
    for ours, synonyms in columns.items():
        for synonym in synonyms if ours in synonyms else (ours, *synonyms):
            wanted = re.sub(r"[ .-]", "", _title(synonym)[0])
            if places := [place for place, title in enumerate(titles) if title == wanted]:
                found[ours] = places
                break
    return found


def _with_unit(cell: str, unit: str) -> str:
    if unit == "h:mm":
        return f"{cell}:00" if re.fullmatch(r"\d+:\d\d", cell) else cell
    if unit in ("", "s") or not _NUMBER.fullmatch(cell):
        return cell
    return f"{float(cell.replace(',', '.')) / 1000:.6f}" if unit == "ms" else f"{cell} {unit}"


def _lines(text: str, separator: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [(number, cells) for number, cells in lines if any(cells)]


def _worksheets(path: Path) -> dict[str, Lines]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and validation.
            book = load_workbook(path, data_only=True)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except Exception as error:  # Of the ZIP, XML or workbook layer, with no common base.
        raise InputError(f"{path} is not an XLSX workbook ({describe(error)}).") from error
    sheets = {}
    for sheet in book.worksheets:
        cells = [[_shown(cell) for cell in row] for row in sheet.iter_rows(min_row=1, min_col=1)]
        for merged in sheet.merged_cells.ranges:  # A name merged down its rows belongs to each of them.
            for row in cells[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = cells[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = [(number, row) for number, row in enumerate(cells, 1) if any(row)]
    return sheets


def _shown(cell: Any) -> str:
    """Excel stores a typed 1:30 as an hour and a half. It stays 1:30 here, as in a CSV file."""
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix("" if "h" in cell.number_format.lower() else " 00:00:00")
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
        text = f"{'-' * (value < timedelta())}{minutes // 60:.0f}:{minutes % 60:02.0f}"
        short = not seconds and "s" not in cell.number_format.lower()
        return text if short else f"{text}:{seconds:06.3f}".removesuffix(".000")
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value).strip()
