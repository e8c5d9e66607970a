"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
)

from watchog.errors import OnError, Unreadable, first_line, reporting
from watchog.io.finder import NoTable, find_table
from watchog.io.formats.sheet_sizes import check_sheet_sizes
from watchog.io.options import ReadOptions
from watchog.io.sampling import Row
from watchog.io.values import cell_text
from watchog.table import Table

_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ExpatError),
    *(EOFError, RuntimeError, ValueError),
)


def read_workbook(
    path: Path, name: str, options: ReadOptions, on_error: OnError
) -> Iterator[Table]:
    with _open(path) as book:
        sheets = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None and options.sheet not in sheets:
            raise Unreadable(f"it has no sheet {options.sheet!r}, only {', '.join(sheets)}")
        chosen = sheets if options.sheet is None else [options.sheet]
        n_empty = 0
        for sheet in chosen:
            table_id = f"{name}#{sheet}" if len(sheets) > 1 else name
            with reporting(table_id, on_error):
                try:
                    yield find_table(table_id, _rows(book, sheet), options)
                except NoTable as error:
                    n_empty, cause = n_empty + 1, str(error)
        if n_empty == len(chosen):
            raise NoTable(cause if chosen else "it has no worksheet")


def _open(path: Path) -> CalamineWorkbook:
    try:
        check_sheet_sizes(path)
        with open(path, "rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise Unreadable("it is protected by a password") from error
    except _DAMAGE as error:
        raise Unreadable("it is a damaged workbook, or an archive or document") from error


def _rows(book: CalamineWorkbook, name: str) -> Iterator[Row]:
    """A sheet's rows from its first. A cell merged downward is repeated in each of its rows."""
    try:
        sheet, merges = _load(book, name)
    except CalamineError as error:
        raise Unreadable(f"the sheet is damaged ({first_line(error)})") from error
    if sheet.start is None:
        return
    top, left = sheet.start
    yield from ([] for _ in range(top))
    last_rows = {(y, x - left): last for (y, x), (last, _) in merges if last > y}
    merged_from: dict[int, list[int]] = {}
    for y, x in last_rows:
        merged_from.setdefault(y, []).append(x)
    carried: dict[int, tuple[str, int]] = {}
    for y, values in enumerate(sheet.to_python(), start=top):
        row = [value if type(value) is str else _text(value) for value in values]
        carried = {x: (text, last) for x, (text, last) in carried.items() if last >= y}
        for x, (text, _) in carried.items():
            row[x] = text
        for x in merged_from.get(y, ()):
            if 0 <= x < len(row):
                carried[x] = row[x], last_rows[y, x]
        yield row


def _load(
    book: CalamineWorkbook, name: str
) -> tuple[CalamineSheet, list[tuple[tuple[int, int], tuple[int, int]]]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _text(value: object) -> str:
    is_date = isinstance(value, datetime) and value.time() == time.min
    return cell_text(value)[:10] if is_date else cell_text(value)
