"""Excel and OpenDocument workbooks."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
)

from watchog.errors import OnError, Unreadable, Unsupported, reporting
from watchog.io.finder import NoTable, find_tables
from watchog.io.formats.workbook_survey import Shown, prepare
from watchog.io.input_file import InputFile, stem_of, suffix_of
from watchog.io.sampling import Row
from watchog.io.values import cell_text
from watchog.table import Table

_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, ParseError),
    *(EOFError, RuntimeError, ValueError, struct.error),
)
# What Excel and LibreOffice call a new sheet, in the commoner languages.
_DEFAULT_SHEET = re.compile(
    r"(sheet|tabelle|feuille?|hoja|foglio|blad|plan(ilha)?|folha|ark(usz)?|list|taul|sayfa|munka"
    r"|лист|工作表|シート|시트) ?\d*",
    re.IGNORECASE,
)


def read_workbook(file: InputFile, on_error: OnError) -> Iterator[Table]:
    options = file.options
    book, shown = _open(file)
    with book:
        sheets = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None and options.sheet not in sheets:
            raise Unreadable(f"it has no sheet {options.sheet!r}, only {', '.join(sheets)}")
        chosen = sheets if options.sheet is None else [options.sheet]
        n_empty = 0
        for sheet in chosen:
            id_ = f"{file.id}#{sheet}" if len(sheets) > 1 else file.id
            name = stem_of(file.id) if _DEFAULT_SHEET.fullmatch(sheet) else sheet
            with reporting(id_, on_error):
                try:
                    for table in find_tables(id_, _rows(book, sheet, shown.get(sheet)), options):
                        yield replace(table, name=name)
                except NoTable as error:
                    n_empty, cause = n_empty + 1, str(error)
        if n_empty == len(chosen):
            raise NoTable(cause if chosen else "it has no worksheet")


def _open(file: InputFile) -> tuple[CalamineWorkbook, dict[str, Shown]]:
    try:
        with file.open() as stream:
            safe, shown = prepare(file, stream)
            safe.seek(0)
            return CalamineWorkbook.from_filelike(safe), shown
    except PasswordError as error:
        raise Unreadable("it is protected by a password") from error
    except _DAMAGE as error:
        if file.read(0, 2) != b"PK" and suffix_of(file.id) in (".doc", ".ppt", ".msg", ".msi"):
            raise Unsupported("it is a document, whose tables must be extracted first") from error
        raise Unreadable("it is a damaged workbook, or a document") from error


def _rows(book: CalamineWorkbook, name: str, shown: Shown | None) -> Iterator[Row]:
    """A sheet's rows from its first. A cell merged downward is repeated in each of its rows."""
    try:
        sheet, merges = _load(book, name)
    except CalamineError as error:
        raise Unreadable("the sheet is damaged") from error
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
        for x, value in enumerate(values) if shown else ():
            if shown and isinstance(value, int | float) and not isinstance(value, bool):
                row[x] = shown(y, x + left, value) or row[x]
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
