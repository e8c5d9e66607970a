import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
from compression import zstd
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from watchog.errors import UsageError, WatchogError
from watchog.io import ReadOptions, input_file, read_tables

TEXT = "name,zip,city\nJosé Müller,01234,Köln\nRenée Faure,00501,Besançon\n"
COLUMNS = [["José Müller", "Renée Faure"], ["01234", "00501"], ["Köln", "Besançon"]]
repeatable = settings(
    max_examples=80,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(read, encoding):
    table = read(TEXT.encode(encoding))
    assert (table.headers, table.columns) == (["name", "zip", "city"], COLUMNS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_that_come_late(read, encoding):
    text = "name,zip,city\n" + "Ann Lee,12345,York\n" * 20_000 + TEXT.partition("\n")[2]
    assert read(text.encode(encoding), sample_rows=0).columns[2][-2:] == COLUMNS[2]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_compression_under_any_name(read, compress):
    assert read(compress(TEXT.encode()), "table.xlsx").columns == COLUMNS


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,5;2,25\n3,5;4,75\n", [["1,5", "3,5"], ["2,25", "4,75"]]),
        ("a,b\n'x,y',1\n'z',2\n", [["x,y", "z"], ["1", "2"]]),
        ("a,b\n'Tis true,1\nthe boys',2\n", [["'Tis true", "the boys'"], ["1", "2"]]),
        ("a,b\nx\\,y,1\nz,2\n", [["x,y", "z"], ["1", "2"]]),
        ('a,b\n"say \\"hi\\", Al",1\n"z",2\n', [['say "hi", Al', "z"], ["1", "2"]]),
        ("a,b\nC:\\tmp\\,1\nD:\\,2\n", [["C:\\tmp\\", "D:\\"], ["1", "2"]]),
        ('a,b\n"C:\\tmp\\",1\n"D:\\",2\n', [["C:\\tmp\\", "D:\\"], ["1", "2"]]),
        ('a, b\n1, "x, y"\n2, z\n', [["1", "2"], ["x, y", "z"]]),
        ('a\tb\n5" nail\t1\n"Heat" (film)\t2\n', [['5" nail', "Heat (film)"], ["1", "2"]]),
        ('a\tb\n"open\t1\nshut\t2\n', [['"open', "shut"], ["1", "2"]]),
        ('a\tb\n1\t"x\ny"\n2\t"z\n"\n', [["1", "2"], ["x\ny", "z"]]),
        ('a,b\n="007",1\n="012",2\n', [["007", "012"], ["1", "2"]]),
        ("a,b\nx;y;z,1\nu;v;w,2\n", [["x;y;z", "u;v;w"], ["1", "2"]]),
        ("tags\nx;y;z\nu;v\nw|x\n", [["x;y;z", "u;v", "w|x"]]),
        ("name\nKing, Ada\nTuring, Alan\n", [["King, Ada", "Turing, Alan"]]),
        ("a\x01b\nx\x011\n", [["x"], ["1"]]),
        ("a,b\n\x1b[31mx\x07,1\n", [["\x1b[31mx\x07"], ["1"]]),
        ("id,b\n123456789012345678901234,1\n", [["123456789012345678901234"], ["1"]]),
        ("a,b\nx,1\n\x1a", [["x"], ["1"]]),
        ("[id],[name]\n1,x\n", [["1"], ["x"]]),
        ('id,html\n1,"<table><tr><td>x"\n', [["1"], ["<table><tr><td>x"]]),
    ],
)
def test_dialects(read, text, columns):
    assert read(text).columns == columns


@pytest.mark.parametrize("cell", ["£4.50", "4 €", "21°C"])
def test_a_lone_sign_is_western(read, cell):
    assert read(f"item,value\ntea,{cell}\n".encode("cp1252")).columns[1] == [cell]


def test_options_override_guesses(read):
    table = read("a%b,c\né%1,2\n".encode("cp850"), encoding="cp850", delimiter="%")
    assert table.columns == [["é"], ["1,2"]]


@pytest.mark.parametrize(
    "option",
    [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"header_row": -1}],
)
def test_wrong_options(option):
    with pytest.raises(UsageError):
        ReadOptions(**option)


def test_a_wrong_encoding_is_refused(read):
    with pytest.raises(WatchogError, match="utf-8"):
        read((TEXT + "Al,1,York\n" * 100).encode("cp1252"), encoding="utf-8")


def late_and_sorted(n_rows):
    rows = (f'{i},"two\nlines, {i}",{"late" * (i >= 0.98 * n_rows)}\n' for i in range(n_rows))
    return "n,text,note\n" + "".join(rows)


def check_fair(table, n_rows):
    numbers = list(map(int, table.columns[0]))
    assert len(numbers) < 1200
    assert {10 * number // n_rows for number in numbers} == set(range(10))
    assert table.columns[1] == [f"two\nlines, {number}" for number in numbers]
    assert table.columns[2].count("late") >= 32


def test_a_long_file_is_counted_and_sampled_fairly(read):
    table = read(late_and_sorted(60_000))
    check_fair(table, 60_000)
    assert table.n_rows == 60_000
    assert read(late_and_sorted(60_000)) == table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_very_large_file_is_sampled_in_blocks(read, monkeypatch, encoding):
    monkeypatch.setattr(input_file, "LARGE_BYTES", 1000)
    monkeypatch.setattr(input_file, "_N_BLOCKS", 40)
    table = read(late_and_sorted(100_000).encode(encoding))
    check_fair(table, 100_000)
    assert table.n_rows is None


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(("n_people", "n_totals"), [(200, 0), (200, 20), (9_000, 40_000)])
def test_a_very_large_file_may_hold_several_tables(
    tmp_path, monkeypatch, quote, n_people, n_totals
):
    monkeypatch.setattr(input_file, "LARGE_BYTES", 1000)
    monkeypatch.setattr(input_file, "_N_BLOCKS", 10)
    text = "sku,qty,price\n" + "".join(f"{quote}A-{n}{quote},{n},4.5\n" for n in range(70_000))
    text += "\nname,email,age\n" + f"{quote}Ada{quote},ada@example.org,36\n" * n_people
    text += "\nday,total\n" * bool(n_totals) + "2024-01-31,7\n" * n_totals
    (tmp_path / "a.csv").write_text(text)

    orders, people, *totals = read_tables(tmp_path / "a.csv")

    assert (orders.headers, set(orders.columns[2])) == (["sku", "qty", "price"], {"4.5"})
    assert (people.headers, set(people.columns[2])) == (["name", "email", "age"], {"36"})
    assert [table.headers for table in totals] == [["day", "total"]] * bool(n_totals)


def test_a_periodic_file_shows_every_phase(read):
    table = read("n,phase\n" + "".join(f"{i},p{i % 10}\n" for i in range(3000)))
    assert len(set(table.columns[1])) == 10


def test_a_small_file_imports_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT, encoding="utf-8")
    code = "import sys, watchog.io as r; list(r.read_tables('-')); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], input=TEXT.encode(), capture_output=True)
    modules = set(run.stdout.decode().split())
    assert "watchog.io.formats.delimited" in modules
    assert not modules & {"duckdb", "sqlalchemy", "lxml", "python_calamine", "narwhals"}


words = st.text("abcXYZéß漢 ,;|\t\"'\n:", max_size=8).map(lambda inside: f"a{inside}z")


@repeatable
@given(
    rows=st.lists(st.tuples(words, st.integers(0, 10**20).map(str), words), min_size=3, max_size=9),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_survives_any_dialect(read, rows, delimiter, quoting, line_end, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerows([("name", "count", "note"), *rows])
    table = read(text.getvalue().encode(encoding))
    assert table.headers == ["name", "count", "note"]
    assert list(zip(*table.columns, strict=True)) == rows


PIECES = [*",,,;\t\n\n\n\"'\\ #*[]{}<\0", "\r", "a", "Note: ", "1", "2020", "2021", "----", "NA"]


@repeatable
@given(st.lists(st.sampled_from(PIECES), max_size=60), st.sampled_from([None, None, 0, 2]))
def test_any_text_gives_a_table_or_a_message(read, pieces, header_row):
    with suppress(WatchogError):
        table = read("".join(pieces), header_row=header_row)
        assert table.headers is None or len(table.headers) == len(table.columns)
        assert len(set(map(len, table.columns))) <= 1
