"""The number formats of an xlsb workbook, which calamine reads but does not give.

Records are named as in Microsoft's specification, [MS-XLSB].
"""

from collections.abc import Iterator
from struct import unpack_from

_ROW_HEADER, _FORMAT, _XF, _BUNDLED_SHEET, _BEGIN_CELL_XFS = 0, 44, 47, 156, 617
_NUMBER_CELLS = (2, 5, 9)
"""BrtCellRk, BrtCellReal and BrtFmlaNum."""


def sheet_relations(workbook: bytes) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the id of the relation that leads to its part."""
    for kind, body in _records(workbook):
        if kind == _BUNDLED_SHEET:
            relation, end = _text(body, 8)
            yield _text(body, end)[0], relation


def styles(part: bytes) -> tuple[dict[str, str], list[str]]:
    """The workbook's own format codes by id, and the id of each cell style's format."""
    codes, ids = {}, list[str]()
    for kind, body in _records(part):
        if kind == _FORMAT:
            codes[str(unpack_from("<H", body)[0])] = _text(body, 2)[0]
        elif kind == _BEGIN_CELL_XFS:
            ids.clear()  # Those so far were named styles.
        elif kind == _XF:
            ids.append(str(unpack_from("<H", body, 2)[0]))
    return codes, ids


def number_cells(sheet: bytes) -> Iterator[tuple[int, int, int]]:
    """Each number's row, column and style, all from 0."""
    row = 0
    for kind, body in _records(sheet):
        if kind == _ROW_HEADER:
            [row] = unpack_from("<I", body)
        elif kind in _NUMBER_CELLS:
            column, style = unpack_from("<II", body)
            yield row, column, style & 0xFFFFFF


def _records(part: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(part):
        kind, position = _varint(part, position)
        length, position = _varint(part, position)
        yield kind, part[position : (position := position + length)]


def _varint(part: bytes, start: int) -> tuple[int, int]:
    """Up to four bytes of seven bits each, the lowest first; and the position after them."""
    value = place = 0
    for place, byte in enumerate(part[start : start + 4]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return value, start + place + 1


def _text(body: bytes, start: int) -> tuple[str, int]:
    """A length of -1 stands for no text."""
    end = start + 4 + 2 * max(unpack_from("<i", body, start)[0], 0)
    return body[start + 4 : end].decode("utf-16-le", "replace"), end
