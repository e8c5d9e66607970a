"""Refusing an oversized workbook before it is opened.

calamine holds a sheet as a full grid, and ends the process if that cannot be allocated. One cell
in a sheet's far corner is enough.
"""

import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import IO
from xml.parsers import expat

from watchog.errors import Unreadable
from watchog.io import limits

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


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


def check_sheet_sizes(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        _try_in_another_process(path)
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.WORKBOOK_BYTES, "decompressed bytes in a workbook")
        if "xl/workbook.bin" in archive.namelist():
            _try_in_another_process(path)
        for member in archive.namelist():
            is_xlsx = member.startswith("xl/worksheets/") and member.endswith(".xml")
            if is_xlsx or member == "content.xml":
                with archive.open(member) as xml:
                    (_check_xlsx if is_xlsx else _check_ods)(xml)


def _try_in_another_process(path: Path) -> None:
    """For the binary formats, xls and xlsb, in which one damaged byte can make a sheet vast."""
    command = [sys.executable, "-P", "-c", _TRIAL, str(path), str(limits.WORKBOOK_BYTES)]
    if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode:
        raise Unreadable(f"it is damaged, or passes the limit of {limits.WORKBOOK_BYTES:,} bytes")


def _check_xlsx(xml: IO[bytes]) -> None:
    width = 0
    while chunk := xml.read(limits.MB):
        if cells := _FILLED_CELL.findall(chunk):
            width = max(width, *map(_column_number, dict(cells)))
            limits.check(width * int(cells[-1][1]), limits.GRID_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_ods(xml: IO[bytes]) -> None:
    x = y = width = 0

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal x, y, width
        if tag == "table:table":
            y = width = 0
        elif tag == "table:table-row":
            x, y = 0, y + int(attributes.get("table:number-rows-repeated", 1))
        elif tag.endswith("table-cell"):
            x += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                width = max(width, x)
                limits.check(width * y, limits.GRID_CELLS, "cells in a sheet")

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_element
    parser.ParseFile(xml)
