"""Folders, globs, and the refusal of bad or oversized files."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from watchog.errors import WatchogError
from watchog.io import expand_sources, read_file, read_tables


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "b.csv a[1].csv in/c.tsv.gz in/bare README in/logo.png .git/x.csv ~$b.xlsx in/_SUCCESS"
    for name in names.split():
        (tmp_path / "d" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "d" / name).write_text("a,b\n1,2\n")
    return tmp_path / "d"


def test_folders_and_globs_expand_in_a_stable_order(folder):
    assert list(expand_sources(["d"])) == ["d/a[1].csv", "d/b.csv", "d/in/bare", "d/in/c.tsv.gz"]
    assert list(expand_sources(["d/**/[bc].*", "d/a[1].csv", "-"])) == [
        "d/b.csv",
        "d/in/c.tsv.gz",
        "d/a[1].csv",
        "-",
    ]


def test_a_file_can_be_read_under_another_name(folder):
    assert [table.id for table in read_file("d/b.csv", name="bucket/b")] == ["bucket/b"]


def test_a_bad_file_is_reported_and_the_rest_is_read(folder):
    (folder / "b.csv").write_text("")
    errors = []
    tables = read_tables(iter(["absent.csv", "*.none", "d"]), on_error=errors.append)
    assert len(list(tables)) == 4  # With the table that is named logo.png.
    assert list(map(str, errors)) == [
        "Cannot read absent.csv: No such file or directory.",
        "Cannot read *.none: no table files were found there.",
        "Cannot read d/b.csv: it is empty.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n,,\n", "it is empty"),
        (b"[]", "it is empty"),
        (bytes(range(256)) * 9, "neither"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (b'a,b\n1,2\n"x,3\n4,5\n', "a quote in row 3 is never closed"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0 and no more", "damaged"),
        (b"PAR1\x15\x04 and no more", "damaged Parquet"),
        (b"SQLite format 3\0" + b"x" * 999, "not a database"),
        (b'{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        (b'[{"a": 1}, 2]', "item 2 is not"),
        (b"<html><p>No tables", "no <table>"),
    ],
)
def test_a_bad_file_gets_one_sentence(read, content, cause):
    with pytest.raises(WatchogError, match=f"^Cannot read .*table.csv: .*{cause}.*\\.$"):
        read(content)


def diagonal_xlsx():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number in range(1, 3000):
        book.active.cell(300 * number, 5 * number, "x")
    book.save(file)
    return file.getvalue()


def repeated_ods():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            '<table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" '
            'office:value="1"/></table:table-row></table:table>',
        )
    return file.getvalue()


OVERSIZED = {
    "cell": lambda: b"a,b\n1," + b"x" * 17_000_000,
    "line": lambda: b"," * 65_000_000,
    "columns": lambda: b"a," * 1_000_000,
    "keys": lambda: b"".join(b'{"a": 1, "k%d": 1, "m%d": 1}\n' % (i, i) for i in range(10_500)),
    "JSON nesting": lambda: b"[" * 100_000,
    "HTML nesting": lambda: b"<table><tr><td>" * 10_000,
    "spans": lambda: b"<table>" + b"<tr><td rowspan=9999 colspan=999>x" * 9999,
    "gzip": lambda: gzip.compress(bytes(1_000_000)) * 1000,
    "xlsx": diagonal_xlsx,
    "ods": repeated_ods,
}
READ = """import sys, watchog.io
list(watchog.io.read_tables(sys.argv[1], on_error=print))"""


@pytest.mark.parametrize("what", OVERSIZED)
def test_oversized_input_is_refused_under_a_cap_on_memory_and_time(tmp_path, what):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    path = tmp_path / "input"
    path.write_bytes(OVERSIZED[what]())
    run = subprocess.run([sys.executable, "-c", READ, path], preexec_fn=cap, capture_output=True)
    path.unlink()
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"passes the limit of" in run.stdout


@pytest.mark.parametrize("stray", ["AW1000000", "XFD1048576"])
def test_a_stray_cell_costs_no_memory(tmp_path, stray):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (300_000_000, 300_000_000))

    book = openpyxl.Workbook()
    for row in ["name", "age"], ["Ada", 36], ["Alan", 41]:
        book.active.append(row)
    book.active[stray] = "x"
    book.save(path := tmp_path / "book.xlsx")
    code = "import sys, watchog.io as r; print(next(r.read_tables(sys.argv[1])).columns)"
    run = subprocess.run([sys.executable, "-c", code, path], preexec_fn=cap, capture_output=True)
    assert run.stdout == b"[['Ada', 'Alan'], ['36', '41']]\n"
