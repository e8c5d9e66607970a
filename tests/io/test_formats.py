import datetime
import gzip
import json
import struct
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from lxml import html
from odf import table as odf_table
from odf.opendocument import OpenDocumentSpreadsheet
from odf.text import P

from watchog.errors import UsageError, WatchogError
from watchog.io import ReadOptions, read_tables, write_records
from watchog.io.formats.html import Cell, table_grid
from watchog.table import Table

TYPED = {
    "zip": ["01234", None],
    "count": [10001.0, None],
    "share": [0.25, 1.5],
    "day": [datetime.datetime(2020, 1, 31), None],
    "moment": [datetime.datetime(2020, 1, 31, 8, 30), datetime.datetime(2020, 2, 1, 9)],
    "flag": [True, False],
}
AS_TEXT = [
    ["01234", ""],
    ["10001", ""],
    ["0.25", "1.5"],
    ["2020-01-31", ""],
    ["2020-01-31 08:30:00", "2020-02-01 09:00:00"],
    ["true", "false"],
]
any_frame = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])


def one(source, **options):
    [table] = read_tables(source, ReadOptions(**options))
    return table


@any_frame
def test_frames(make):
    table = one(make(TYPED))
    assert (table.headers, table.columns) == (list(TYPED), AS_TEXT)
    assert one(make({"a": []})).columns == [[]]


@any_frame
def test_a_long_frame_is_sampled_with_rows_aligned(make):
    late = [str(i) if i > 49_950 else None for i in range(50_000)]
    table = one(make({"n": list(range(50_000)), "late": late}))
    pairs = [(n, cell) for n, cell in zip(*table.columns, strict=True) if cell]
    assert (table.n_rows, len(table.columns[0]) < 1200, len(pairs) >= 32) == (50_000, True, True)
    assert all(n == cell for n, cell in pairs)


def test_pandas_labels_and_types():
    assert one(pd.DataFrame([[1, 2]])).headers is None
    assert one(pd.DataFrame([[1, 2, 3]], columns=["a", "a", 7])).headers == ["a", "a", "7"]
    levels = pd.MultiIndex.from_tuples([("a", "x"), ("b", "")])
    assert one(pd.DataFrame([[1, 2]], columns=levels)).headers == ["a x", "b"]
    assert one(pd.DataFrame({"k": ["x"], "v": [1]}).set_index("k")).columns == [["x"], ["1"]]
    assert one(pd.Series([2**60, None], dtype="Int64")).columns == [[str(2**60), ""]]
    assert one(pd.Series([0.1, None], dtype="float32")).columns == [["0.1", ""]]
    assert one(pd.DataFrame({"a": [2**60 + 1], "b": [0.5]})).columns[0] == [str(2**60 + 1)]


def test_what_is_no_table_is_a_wrong_call():
    with pytest.raises(UsageError, match="of type int"):
        one(7)


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_workbooks(tmp_path, suffix):
    path = tmp_path / f"book{suffix}"
    frame = pd.DataFrame(TYPED).drop(columns="flag")
    with pd.ExcelWriter(path) as writer:
        frame.to_excel(writer, sheet_name="data", index=False, startrow=2, startcol=1)
        pd.DataFrame().to_excel(writer, sheet_name="blank")
        pd.DataFrame({"a": [1]}).to_excel(writer, sheet_name="more", index=False)
    path = path.rename(tmp_path / "book.csv")
    data, more = read_tables(path)
    assert (data.id, data.columns, more.id) == (f"{path}#data", AS_TEXT[:-1], f"{path}#more")
    assert one(path, sheet="data", header_row=3).headers == list(frame)
    with pytest.raises(WatchogError, match="no sheet 'x', only data, blank, more"):
        one(path, sheet="x")


def test_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Land", "Sales"], [None, "net", "gross"], ["Peru", 1, 2], [None, 3, 4]]:
        book.active.append(row)
    for cells in "A1:A2", "B1:C1", "A3:A4":
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    table = one(tmp_path / "book.xlsx")
    assert table.headers == ["Land", "Sales net", "Sales gross"]
    assert table.columns[0] == ["Peru", "Peru"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (501, "00000", "00501"),
        (0.256, "0%", "26%"),
        (-0.256, "0.00%", "-25.60%"),
        (2125550100, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(212) 555-0100"),
        (5550100, r"[<=9999999]###\-####;\(###\)\ ###\-####", "555-0100"),
        (78051120, r"000\-00\-0000", "078-05-1120"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,234.50"),
        (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
        (1234500, '0.0,,"M"', "1.2M"),
        (1234.567, "#,##0.0", "1234.567"),
    ],
)
def test_number_formats(tmp_path, value, code, shown):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["B3"], book.active["B4"] = "value", value, 7
    book.active["B3"].number_format = code
    book.save(tmp_path / "book.xlsx")
    assert one(tmp_path / "book.xlsx", header_row=2).columns == [[shown, "7"]]


def test_number_formats_in_xls(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for x, (name, value, code) in enumerate([("zip", 501, "00000"), ("rate", 0.25, "0%")], 1):
        sheet.write(1, x, name)
        sheet.write(2, x, value, xlwt.easyxf(num_format_str=code))
    book.save(tmp_path / "book.xls")
    assert one(tmp_path / "book.xls").columns == [["00501"], ["25%"]]


def test_number_formats_in_xlsb(tmp_path):
    """No library writes xlsb, so its records are spelt out, as [MS-XLSB] gives them."""

    def record(kind, body=b""):
        return bytes([kind & 0x7F | 0x80, kind >> 7] if kind > 0x7F else [kind]) + bytes(
            [len(body), *body]
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def styles(opening, *format_ids):
        each = (record(47, struct.pack("<HH12x", 0, id_)) for id_ in format_ids)
        return record(opening, struct.pack("<I", len(format_ids))) + b"".join(each)

    def row(y, *cells):
        kinds = {str: (6, text), float: (5, struct.Struct("<d").pack)}
        return record(0, struct.pack("<I13x", y)) + b"".join(
            record(
                kinds[type(value)][0], struct.pack("<II", x, style) + kinds[type(value)][1](value)
            )
            for x, (value, style) in enumerate(cells, start=1)
        )

    rows = row(1, ("zip", 0), ("rate", 0)) + row(2, (501.0, 1), (0.25, 2)) + row(3, (7.0, 0))
    own_format = record(615, struct.pack("<I", 1)) + record(44, b"\xa4\0" + text("00000"))
    sheet = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Rates"))
    extent = record(148, struct.pack("<4I", 1, 3, 1, 2))
    parts = {
        "workbook.bin": sheet + record(144) + record(157),
        "_rels/workbook.bin.rels": '<Relationships><Relationship Id="rId1" '
        'Target="worksheets/sheet1.bin"/></Relationships>',
        "styles.bin": own_format + record(616) + styles(626, 9) + styles(617, 0, 164, 9),
        "worksheets/sheet1.bin": record(129)
        + extent
        + record(145)
        + rows
        + record(146)
        + record(130),
    }
    with zipfile.ZipFile(tmp_path / "book.xlsb", "w") as archive:
        for name, content in parts.items():
            archive.writestr(f"xl/{name}", content)
    assert one(tmp_path / "book.xlsb").columns == [["00501", "7"], ["25%", ""]]


def test_an_ods_cell_is_read_as_shown(tmp_path):
    book, sheet = OpenDocumentSpreadsheet(), odf_table.Table(name="Rates")
    for facts, text in [({}, "rate"), ({"valuetype": "percentage", "value": 0.25}, "25%")]:
        sheet.addElement(row := odf_table.TableRow())
        row.addElement(cell := odf_table.TableCell(**facts or {"valuetype": "string"}))
        cell.addElement(P(text=text))
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "book.ods")
    table = one(tmp_path / "book.ods")
    assert (table.name, table.columns) == ("Rates", [["25%"]])


def test_a_table_is_named_by_its_file_unless_its_sheet_is(tmp_path, read):
    assert read(gzip.compress(b"a,b\n1,2\n"), "sales.2024.csv.gz").name == "sales.2024"
    pd.DataFrame(TYPED).to_excel(tmp_path / "staff.xlsx", sheet_name="Tabelle1")
    assert one(tmp_path / "staff.xlsx").name == "staff"


def test_parquet(tmp_path):
    more = {
        "file_row_number": [7, 7],
        "price": [Decimal("1.50"), None],
        "small": pa.array([0.1, None], pa.float32()),
        "tags": [["a"], None],
    }
    pq.write_table(pa.table(TYPED | more), tmp_path / "it's [a]*")
    table = one(tmp_path / "it's [a]*")
    assert table.headers == [*TYPED, "file_row_number", "price", "small", "tags[]"]
    assert table.declared_types[-3:] == ["DECIMAL(3,2)", "FLOAT", "VARCHAR"]
    assert table.columns == [*AS_TEXT, ["7", "7"], ["1.50", ""], ["0.1", ""], ["a", ""]]


@pytest.mark.parametrize("first", ["n", "file_row_number"])
def test_a_long_parquet_file(tmp_path, monkeypatch, first):
    monkeypatch.setattr("watchog.io.formats.parquet._DECODED_BYTES", 1)
    late = [None] * 99_950 + ["x"] * 50
    data = pa.table({first: range(5_000_000, 5_100_000), "late": late})
    pq.write_table(data, tmp_path / "a", row_group_size=1000)
    table = one(tmp_path / "a")
    assert (table.n_rows, table.columns[1].count("x") >= 32) == (100_000, True)
    assert {(int(n) - 5_000_000) // 25_000 for n in table.columns[0]} == {0, 1, 2, 3}


OBJECTS = [
    {"id": 12345678901234567890123, "columns": 3, "home": None},
    {"id": 2, "home": {"city": "York"}, "tags": ["a", 1]},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        f"// exported today\n```json\n{json.dumps(OBJECTS)}\n```\n",
        json.dumps({"count": 2, "results": OBJECTS}, indent=2),
        "\ufeff" + "\r\n".join(map(json.dumps, OBJECTS)),
    ],
)
def test_json_objects(read, text):
    table = read(text)
    assert dict(zip(table.headers, table.columns, strict=True)) == {
        "id": ["12345678901234567890123", "2"],
        "columns": ["3", ""],
        "home.city": ["", "York"],
        "tags[]": ["", "a", "1"],
    }


@pytest.mark.parametrize(
    "text",
    [
        '[["a", "b"], ["x", 1], ["y", 2]]',
        '["a", "b"]\n["x", 1]\n["y", 2]',
        '{"a": ["x", "y"], "b": [1, 2]}',
        '{"a": {"0": "x", "1": "y"}, "b": {"0": 1, "1": 2}}',
        '{"columns": ["a", "b"], "index": [0, 1], "data": [["x", 1], ["y", 2]]}',
    ],
)
def test_other_shapes_of_json(read, text):
    table = read(text)
    assert (table.headers, table.columns) == (["a", "b"], [["x", "y"], ["1", "2"]])


def test_a_key_that_comes_late_in_json_lines(read):
    lines = [f'{{"n": {i}}}' for i in range(5000)] + ['{"n": 1, "late": "x"}']
    table = read("\n".join(lines))
    assert (table.n_rows, table.headers, table.columns[1][-1]) == (5001, ["n", "late"], "x")


@pytest.mark.parametrize("name", ["records.jsonl", "records.jsonl.gz"])
def test_records_keep_their_labels_and_all_rows(tmp_path, name):
    tables = [Table(f"t{i}", [["é"] * 1000], types={0: ["letter"]}) for i in range(2)]
    write_records(tables, tmp_path / name)
    assert list(read_tables(tmp_path / name)) == tables


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bad_record_names_its_line(read, pack):
    with pytest.raises(WatchogError, match="line 3: 'columns' must"):
        read(pack(b'{"id": "a", "columns": [["x"]]}\n\n{"id": "b", "columns": [[1]]}\n'))
    with pytest.raises(WatchogError, match="line 1: 'id' must"):
        read(pack(b'{"columns": [["x"]]}\n'))


def test_html_grid():
    grid = table_grid(
        html.fromstring("""<table>
        <tr><th colspan="2px">Who<sup>[a]</sup><tr><td rowspan="0"><a href="/ada">Ada</a>
        <sup class="reference"><a href="#note">1</a></sup><!-- no -->
        <td><span style="display: none">0005</span>5 m<sup>2</sup><br>or so
        <tr><td>x<td>y</table>""")
    )
    who, ada = Cell("Who", True), Cell("Ada", False, ("/ada",))
    assert grid == [
        [who, who, Cell()],
        [ada, Cell("5 m2 or so"), Cell()],
        [ada, Cell("x"), Cell("y")],
    ]


def test_html_page(tmp_path):
    (tmp_path / "page.xls").write_text("""<html><title>Shop</title><table><tr><td>menu<td>
        <table><caption>Sales</caption>
        <tr><th rowspan=2>Land<th colspan=2>Sales<tr><th>net<th>gross
        <tr><th colspan=3>South<tr><th>Peru<td>1<td>2<tr><td colspan=3>A note</table>
        </table><table><tr><td>item<td>cost<tr><td>tea<td>4</table>""")
    sales, items = read_tables(tmp_path / "page.xls")
    assert sales.headers == ["Land", "Sales net", "Sales gross"]
    assert (sales.columns, sales.skipped) == ([["Peru"], ["1"], ["2"]], ["2 full-width rows"])
    assert (sales.context.page_title, sales.context.caption) == ("Shop", "Sales")
    assert (items.id[-2:], items.headers) == ("#2", ["item", "cost"])
