"""Typed values, from frames, workbooks, JSON and databases, as the text that a CSV would hold."""

import json
from collections.abc import Iterable
from datetime import datetime, time
from decimal import Decimal
from typing import Any

_BYTES_SHOWN = 64
_PLAIN_DIGITS = 100


def column_text(values: Iterable[Any]) -> list[str]:
    """The cells of one column. Timestamps that all fall at midnight are dates."""
    values = list(values)
    kinds = set(map(type, values))
    if kinds <= {str, int}:
        return list(map(str, values))
    if kinds == {float}:
        return list(map(_float_text, values))
    if any(issubclass(kind, datetime) for kind in kinds):
        # pandas' NaT is a datetime that differs from itself.
        values = [None if isinstance(v, datetime) and v != v else v for v in values]
        if all(v.time() == time.min for v in values if isinstance(v, datetime)):
            values = [v.date() if isinstance(v, datetime) else v for v in values]
    return [value if type(value) is str else cell_text(value) for value in values]


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, datetime):
        return datetime.isoformat(value, " ")
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, Decimal):
        is_plain = value.is_finite() and abs(value.adjusted()) < _PLAIN_DIGITS
        return f"{value:f}" if is_plain else "" if value.is_nan() else str(value)
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=cell_text, skipkeys=True)
    if isinstance(value, bytes | bytearray | memoryview):
        return "0x" + bytes(value[:_BYTES_SHOWN]).hex()
    return str(value)


def _float_text(value: float) -> str:
    if value.is_integer() and abs(value) < 1e21:
        # Frames and workbooks hold integers as floats: postcode 10001 is not 10001.0.
        return str(int(value))
    return f"{value:.15g}" if value == value else ""
