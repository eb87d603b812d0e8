"""Writes Excel workbooks. They are read in `sheets`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter

MOST_ROWS = 1_048_576


def write_workbook(path: Path, tables: Iterable[tuple[str, pl.DataFrame]]) -> None:
    """A worksheet for each table. One that Excel cannot hold goes on in `NAME 2`, `NAME 3` and so on."""
    book = Workbook(write_only=True)
    for name, table in tables:
        for number, part in enumerate(table.iter_slices(MOST_ROWS - 1) if len(table) else [table], 1):
            sheet = book.create_sheet(name if number == 1 else f"{name} {number}")
            sheet.freeze_panes = "A2"
            for place, column in enumerate(part.head(100).cast(pl.String), 1):
                longest = max(map(len, [column.name, *column.drop_nulls()]))
                sheet.column_dimensions[get_column_letter(place)].width = min(60, longest + 2)
            sheet.append(part.columns)
            for row in part.fill_nan(None).iter_rows():
                sheet.append([_text(sheet, own) if isinstance(own, str) else own for own in row])
    book.save(path)


def _text(sheet: Any, text: str) -> Any:
    """Left to itself, openpyxl takes =1+1 for a formula and #N/A for an error."""
    text = ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", text)
    if not text.startswith(("=", "#", "+", "-", "@")):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.quotePrefix = "s", True
    return cell
