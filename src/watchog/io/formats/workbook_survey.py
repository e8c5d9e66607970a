"""What must be learnt about a workbook before calamine opens it.

calamine gives no number formats. It also holds a sheet as a full grid, and ends the process if
that cannot be allocated: one stray cell in a far corner is enough.
"""

import io
import re
import subprocess
import sys
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from posixpath import join, normpath
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.formats import xlsb
from watchog.io.formats.number_formats import BUILT_IN, format_number, gives_meaning
from watchog.io.input_file import InputFile

type Shown = Callable[[int, int, float], str | None]
"""From a row, a column (both from 0) and its number, to the text that the sheet shows."""

_SPARSE_CELLS = 2 * limits.MB
_LONGEST_GAP = 100
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"(?:[^>]*? s="(\d+)")?[^>]*(?<!/)>')
_REFERENCE = re.compile(rb'(?:(?<= r=")|(?<= ref=")|(?<=\d:))([A-Z]{0,3})(\d{1,7})(?=[":])')
_TAG_WITH_REFERENCE = re.compile(rb"<(?:\w+:)?(?:c|row|mergeCell|dimension) [^>]*>")
_ODS_GAP = re.compile(
    rb'(?<=-repeated=")\d{4,}(?="[^>]*>(<table:table-cell(?![^>]*value)[^>]*/>)+</table:table-row>)'
)
_TRIAL = """
import sys, python_calamine as calamine
if sys.platform == "linux":
    import resource
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]) if most < 0 else most, most))
try:
    book = calamine.CalamineWorkbook.from_filelike(open(sys.argv[1], "rb"))
    for name in book.sheet_names:
        book.get_sheet_by_name(name, load_merged_cells=True)
except calamine.CalamineError:
    pass
"""


def prepare(file: InputFile, stream: IO[bytes]) -> tuple[IO[bytes], dict[str, Shown]]:
    """The workbook in a form that is safe to open, and how its sheets show their numbers."""
    if file.read(0, 2) != b"PK":
        _try_in_another_process(file)
        return stream, _survey_xls(stream.read())
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.WORKBOOK_BYTES, "decompressed bytes in a workbook")
        if "xl/workbook.bin" in archive.namelist():
            _try_in_another_process(file)
            return stream, _survey_xlsb(archive)
        shown, changed = (_survey_ods if "content.xml" in archive.namelist() else _survey_xlsx)(
            archive
        )
        if not changed:
            return stream, shown
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
            for member in archive.namelist():
                rewritten.writestr(member, changed.get(member) or archive.read(member))
        return copy, shown


def _try_in_another_process(file: InputFile) -> None:
    """For the binary formats, xls and xlsb, in which one damaged byte can make a sheet vast."""
    with file.on_disk() as path:
        command = [sys.executable, "-P", "-c", _TRIAL, str(path), str(limits.WORKBOOK_BYTES)]
        if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode:
            limit = limits.WORKBOOK_BYTES
            raise Unreadable(f"it is damaged, or passes the limit of {limit:,} bytes")


def _survey_xls(content: bytes) -> dict[str, Shown]:
    import xlrd

    def shown(sheet: xlrd.sheet.Sheet) -> Shown:
        def text(y: int, x: int, value: float) -> str | None:
            code = y < sheet.nrows and x < sheet.row_len(y) and codes.get(sheet.cell_xf_index(y, x))
            return format_number(value, code) if code else None

        return text

    try:
        settings = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **settings)
        used = (xf for xf in book.xf_list if not xf.is_style)
        codes = {xf.xf_index: book.format_map[xf.format_key].format_str or "" for xf in used}
        codes = {index: code for index, code in codes.items() if gives_meaning(code)}
        return {sheet.name: shown(sheet) for sheet in book.sheets()} if codes else {}
    except Exception:  # Whether the workbook is damaged or locked is for calamine to say.
        return {}


def _survey_xlsx(archive: zipfile.ZipFile) -> tuple[dict[str, Shown], dict[str, bytes]]:
    """How each sheet shows numbers, and new XML for those that are mostly gaps."""
    formats, shown, changed = _formats_by_style(archive), dict[str, Shown](), {}
    members = _members_by_relation(archive, "workbook.xml")
    for sheet in _find(archive, "workbook.xml", "{*}sheets/*"):
        relation = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if (member := members.get(relation)) is None:
            continue
        with archive.open(member) as xml:
            survey = _Sheet(xml, formats)
        if survey.n_cells > max(_SPARSE_CELLS, 10 * survey.n_filled):
            changed[member] = _without_gaps(archive.read(member))
            survey = _Sheet(io.BytesIO(changed[member]), formats)
        limits.check(survey.n_cells, limits.GRID_CELLS, "cells in a sheet")
        if survey.formats.changes:
            shown[sheet.get("name", "")] = survey.formats.shown
    return shown, changed


def _survey_xlsb(archive: zipfile.ZipFile) -> dict[str, Shown]:
    has_styles = "xl/styles.bin" in archive.namelist()
    codes = _meaningful(*xlsb.styles(archive.read("xl/styles.bin"))) if has_styles else {}
    members, shown = _members_by_relation(archive, "workbook.bin"), dict[str, Shown]()
    for name, relation in xlsb.sheet_relations(archive.read("xl/workbook.bin")):
        if codes and relation in members:
            formats = _Formats()
            for y, x, style in xlsb.number_cells(archive.read(members[relation])):
                formats.note(y, x, codes.get(style, ""))
            shown[name] = formats.shown
    return shown


def _members_by_relation(archive: zipfile.ZipFile, workbook: str) -> dict[str | None, str]:
    relations, names = _find(archive, f"_rels/{workbook}.rels", "*"), set(archive.namelist())
    found = {x.get("Id"): normpath(join("/xl", x.get("Target", ""))).lstrip("/") for x in relations}
    return {relation: member for relation, member in found.items() if member in names}


class _Formats:
    """The number format of each cell of a sheet."""

    def __init__(self) -> None:
        self.changes: dict[int, list[tuple[int, str]]] = {}
        """For each column, the rows from which its format changes."""

    def note(self, y: int, x: int, code: str) -> None:
        """Rows must come in order."""
        if code != (self.changes[x][-1][1] if x in self.changes else ""):
            self.changes.setdefault(x, []).append((y, code))

    def shown(self, y: int, x: int, value: float) -> str | None:
        changes = self.changes.get(x, [])
        index = bisect_left(changes, (y + 1, ""))
        return format_number(value, code) if index and (code := changes[index - 1][1]) else None


class _Sheet:
    def __init__(self, xml: IO[bytes], formats_by_style: dict[bytes, str]) -> None:
        self.formats = _Formats()
        self.n_filled = width = height = 0
        for cells in _filled_cells(xml):
            self.n_filled += len(cells)
            width = max(width, *map(_column_number, {letters for letters, _, _ in cells}))
            height = max(height, int(cells[-1][1]))
            for letters, row, style in cells if formats_by_style else ():
                code = formats_by_style.get(style, "")
                self.formats.note(int(row) - 1, _column_number(letters) - 1, code)
        self.n_cells = width * height


def _filled_cells(xml: IO[bytes]) -> Iterator[list[tuple[bytes, bytes, bytes]]]:
    """Each cell's column letters, row number and style, some thousands at a time."""
    rest = b""
    while chunk := xml.read(limits.MB):
        whole, end, rest = (rest + chunk).rpartition(b">")
        if cells := _FILLED_CELL.findall(whole + end):
            yield cells


def _without_gaps(xml: bytes) -> bytes:
    """A sheet in which runs of empty rows and columns are short."""

    def closed_up(used: set[int], longest: int) -> Callable[[int], int]:
        old, new = [0, *sorted(used)], [0]
        for before, after in pairwise(old):
            new.append(new[-1] + min(after - before, longest))

        def moved(number: int) -> int:
            index = bisect_left(old, number + 1) - 1
            return new[index] + min(number - old[index], longest - 1)

        return moved

    cells = _FILLED_CELL.findall(xml)
    move_column = closed_up({_column_number(letters) for letters, _, _ in cells}, 2)
    move_row = closed_up({int(row) for _, row, _ in cells}, _LONGEST_GAP)

    def move(reference: re.Match[bytes]) -> bytes:
        letters = reference[1] and _column_letters(move_column(_column_number(reference[1])))
        return b"%s%d" % (letters, move_row(int(reference[2])))

    return _TAG_WITH_REFERENCE.sub(lambda tag: _REFERENCE.sub(move, tag[0]), xml)


def _formats_by_style(archive: zipfile.ZipFile) -> dict[bytes, str]:
    own = _find(archive, "styles.xml", "{*}numFmts/*")
    codes = {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    ids = [each.get("numFmtId", "") for each in _find(archive, "styles.xml", "{*}cellXfs/*")]
    return {b"%d" % style: code for style, code in _meaningful(codes, ids).items()}


def _meaningful(own_codes: dict[str, str], format_ids: list[str]) -> dict[int, str]:
    """The format of each style whose format gives a number its meaning."""
    codes = BUILT_IN | own_codes
    styles = enumerate(codes.get(id_, "") for id_ in format_ids)
    return {style: code for style, code in styles if gives_meaning(code)}


def _find(archive: zipfile.ZipFile, member: str, path: str) -> list[ElementTree.Element]:
    if f"xl/{member}" not in archive.namelist():
        return []
    return ElementTree.fromstring(archive.read(f"xl/{member}")).findall(path)


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    rest, last = divmod(number - 1, 26)
    return (_column_letters(rest) if rest else b"") + bytes([ord("A") + last])


def _survey_ods(archive: zipfile.ZipFile) -> tuple[dict[str, Shown], dict[str, bytes]]:
    """OpenDocument stores each number's text beside it."""
    xml, n_gaps = _ODS_GAP.subn(b"%d" % _LONGEST_GAP, archive.read("content.xml"))
    texts: dict[str, dict[tuple[int, float], str]] = defaultdict(dict)
    sheet, number, text = "", None, ""
    x = y = width = 0

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, number, text, x, y, width
        if tag == "table:table":
            sheet, y, width = attributes.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            x, y = 0, y + int(attributes.get("table:number-rows-repeated", 1))
        elif tag.endswith("table-cell"):
            number = (
                (x, float(attributes["office:value"])) if "office:value" in attributes else None
            )
            x, text = x + int(attributes.get("table:number-columns-repeated", 1)), ""
            if "office:value-type" in attributes:
                width = max(width, x)
                limits.check(width * y, limits.GRID_CELLS, "cells in a sheet")
        elif tag == "text:p":
            text = ""

    def on_text(piece: str) -> None:
        nonlocal text
        text += piece if number else ""

    def on_end(tag: str) -> None:
        if number and tag.endswith("table-cell") and re.search(r"^0\d|\d[-/)]|[%$€£¥]|^\+", text):
            texts[sheet].update({(each, number[1]): text for each in range(number[0], x)})

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = on_text
    parser.Parse(xml, True)

    def shown(known: dict[tuple[int, float], str]) -> Shown:
        return lambda y, x, value: known.get((x, value))

    return {name: shown(known) for name, known in texts.items()}, {
        "content.xml": xml
    } if n_gaps else {}
