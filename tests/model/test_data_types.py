from datetime import datetime, timedelta

import pytest

from watchog.model.data_types import storage_of


def storage(cells, declared="", type_=None):
    return storage_of(cells.split("|"), declared, [type_])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1|-20||N/A| 3 ", "integer"),
        ("1|2.5|1e-3", "decimal"),
        ("01234|56789", "text"),
        ("+4930123456", "text"),
        ("1,234.50", "text"),
        ("1|2|x", "text"),
        ("TRUE|false", "boolean"),
        ("F|F", "text"),
        ('{"a": 1}|[2]', "json"),
        ("[citation needed]", "text"),
        ("0x89504e470d0a1a0a00", "binary"),
        ("10.45.22|10.46.10", "text"),
        ("1.2.3.4", "text"),
        ("20250411", "integer"),
        ("a\0b|\ud800", "text"),
        ("|null", None),
    ],
)
def test_what_is_seen_in_the_rows(cells, expected):
    assert storage(cells) == (expected, None)


@pytest.mark.parametrize(
    ("format_", "data_type"),
    [
        *((x, "date") for x in ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y"]),
        *((x, "date") for x in ["%Y%m%d", "%Y年%m月%d日"]),
        *((x, "time") for x in ["%H:%M", "%I:%M:%S %p"]),
        *((x, "datetime") for x in ["%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%Y %H:%M", "%Y%m%d%H%M"]),
        *((x, "datetime") for x in ["%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %Z"]),
    ],
)
def test_a_format_is_recovered(format_, data_type):
    start = datetime.fromisoformat("2024-05-02T03:04:05.678Z")
    cells = [f"{start + step * timedelta(days=9, hours=5):{format_}}" for step in range(9)]
    assert storage("|".join(["", *cells])) == (data_type, format_)


@pytest.mark.parametrize(
    ("cells", "data_type"),
    [
        ("01/02/2024|03/04/2024", "date"),
        ("2024-01-02|13.02.2024", "date"),
        ("2024-01-02|2024-01-02 10:00:00.5", "datetime"),
    ],
)
def test_rows_that_leave_the_format_open_give_none(cells, data_type):
    assert storage(cells) == (data_type, None)


def test_the_semantic_type_settles_what_the_text_cannot():
    assert storage("Y|N", type_="boolean") == ("boolean", None)
    assert storage("20250411", type_="date") == ("date", "%Y%m%d")
    assert storage("1.2.10|1.3.11", type_="version") == ("text", None)


@pytest.mark.parametrize(
    ("declared", "cells", "expected"),
    [
        ("VARCHAR(10)", "1|2", ("text", None)),
        ("character varying", "31.01.2024", ("text", "%d.%m.%Y")),
        ("DATE", "2024-01-31", ("date", None)),
        ("DATE", "31.01.2024", ("date", "%d.%m.%Y")),
        ("TIMESTAMP WITH TIME ZONE", "", ("datetime", None)),
        ("timestamp[us]", "", ("datetime", None)),
        ("DECIMAL(10,2)", "1", ("decimal", None)),
        ("NUMBER(10)", "1", ("integer", None)),
        ("UBIGINT", "", ("integer", None)),
        ("INTERVAL", "3 days", ("text", None)),
        ("INTEGER[]", "", ("json", None)),
        ("bytea", "0x00", ("binary", None)),
        ("POINT", "1", ("integer", None)),
    ],
)
def test_a_declared_type_comes_first(declared, cells, expected):
    assert storage(cells, declared) == expected
