import csv
import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchog.cli.main import main
from watchog.conversion import convert
from watchog.errors import UsageError, WatchogError
from watchog.io import read_tables

DODUO_HEADER = "table_id,col_idx,class,class_id,data\n"
RIVERS = [
    *("7-1", "rivers", 7, "longest", "", ["river", "country"]),
    [
        [[[0, 0], [1, "Nile"]], [[5, 0], [2, "Volga"]]],
        [[[2, 1], [3, "Peru"]], [[5, 1], [4, "Russia"]]],
    ],
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = (content if isinstance(content, str) else json.dumps(content)).encode()
    path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def converted(format_, *arguments, status=0):
    assert main(["convert", *arguments, "--from", format_, "--out", "out.jsonl"]) == status
    return list(read_tables("out.jsonl"))


def test_sato_headers_become_labels_and_are_not_kept():
    write("K0/a.csv", "city,state,city.1\nOslo,,Graz\nLyon,Utah,Pisa\n")
    write("K1/b.csv", "\ufeffbirthDate\r\n1990\r\n")
    a, b = converted("sato", "K0", "K1")
    assert a.columns == [["Oslo", "Lyon"], ["", "Utah"], ["Graz", "Pisa"]]
    assert a.types == {0: ["city"], 1: ["state"], 2: ["city"]}
    assert (a.headers, b.types) == (None, {0: ["birthDate"]})


def test_doduo_rows_are_grouped_and_ordered_wherever_they_stand():
    rows = "a,10,age,1,31 40\nb,0,city,2,Oslo\na,2,NaN,-1,x y\n"
    b, a = converted("doduo", write("cv.csv", DODUO_HEADER + rows))
    assert (a.columns, a.types) == ([["x", "y"], ["31", "40"]], {1: ["age"]})
    assert (b.id, b.types) == ("b", {0: ["city"]})


@pytest.mark.parametrize(
    ("data", "flags"), [("New York;La Paz", []), ("New York|La Paz", ["--separator", "|"])]
)
def test_doduo_cells_joined_by_something_else(data, flags):
    [table] = converted("doduo", write("cv.csv", f"{DODUO_HEADER}a,0,city,2,{data}\n"), *flags)
    assert table.columns == [["New York", "La Paz"]]


def test_turl_types_keep_rows_aligned():
    [table] = converted("turl-types", write("t.json.gz", [[*RIVERS, [["river", "place"], []]]]))
    assert table.columns == [["Nile", "", "Volga"], ["", "Peru", "Russia"]]
    assert table.types == {0: ["river", "place"]}
    assert (table.headers, table.context.section_title) == (["river", "country"], "longest")


def test_turl_relations_start_at_the_first_column():
    [table] = converted("turl-relations", write("t.json", [[*RIVERS, [["flows_in", "in"]]]]))
    assert (table.relations, table.types) == ([(0, 1, "flows_in"), (0, 1, "in")], {})


def test_turl_corpus_keeps_links_and_outlives_a_bad_line(capsys):
    linked = {"text": "NYC", "surfaceLinks": [{"target": {"id": 1, "title": "New_York_City"}}]}
    entry = {
        "_id": "3-1",
        "pgTitle": "Cities",
        "tableCaption": "Largest",
        "processed_tableHeaders": ["city", "rank"],
        "tableData": [[linked, {"text": "1", "surfaceLinks": []}]],
    }
    [table] = converted("turl-corpus", write("t.jsonl", "{}\n" + json.dumps(entry)), status=1)
    assert (table.columns, table.links) == ([["NYC"], ["1"]], [[["New York City"]], [[]]])
    assert (table.headers, table.context.caption) == (["city", "rank"], "Largest")
    assert "t.jsonl, table 1" in capsys.readouterr().err


def test_a_json_list_cut_short_keeps_the_tables_before_the_cut(capsys):
    text = json.dumps([[*RIVERS, [["a"], ["b"]]]] * 2)
    assert len(converted("turl-types", write("t.json", text[:-30]), status=1)) == 1
    assert "not valid JSON" in capsys.readouterr().err


def test_gittables_columns_are_counted_after_the_index_column():
    write("tables/GitTables_1.csv", ",col0,col1\n0,Ada,1815\n")
    header = ",table_id,target_column,annotation_id,annotation_label\n"
    write("gt.csv", header + "9,GitTables_1_schema,1,schema:birthDate,birth date\n")
    [table] = converted("semtab", "gt.csv")
    assert (table.columns, table.types) == ([["Ada"], ["1815"]], {1: ["birth date"]})
    assert table.headers is None


def test_semtab_types_and_relations_are_merged():
    write("tables/T1.csv", "who,born\nAda,1815\n")
    write("gt/cta.csv", "T1,0,http://example.org/entity/Q5 http://example.org/entity/Q6\n")
    write("gt/cpa.csv", '"T1","0","1","http://example.org/prop/P569"\n')
    [table] = converted("semtab", "gt", "--tables", "tables")
    assert (table.types, table.relations) == ({0: ["Q5"]}, [(0, 1, "P569")])
    assert table.headers == ["who", "born"]


def test_sotab_labels_and_cells():
    rows = [{"0": "Inn", "1": ["wifi", "pool"], "10": 4.0}, {"0": "Hut", "1": None, "10": 3.5}]
    write("Train/Hotel_a.com.json.gz", "\n".join(map(json.dumps, rows)))
    write("cta.csv", "table_name,column_index,label\nHotel_a.com.json.gz,0,Hotel/name\n")
    write("cpa.csv", "table_name,main_column_index,column_index,label\nHotel_a.com.json.gz,0,10,r")
    [table] = converted("sotab", "cta.csv", "cpa.csv")
    assert table.columns[:3] == [["Inn", "Hut"], ["wifi, pool", ""], ["", ""]]
    assert table.columns[10] == ["4", "3.5"]
    assert (table.types, table.relations) == ({0: ["Hotel/name"]}, [(0, 10, "r")])


def test_tables_that_are_missing_ambiguous_or_too_narrow_fail_alone(capsys):
    for name in ("a/good", "a/narrow", "a/twice", "b/twice"):
        write(f"{name}.json.gz", {"0": "x"})
    labels = "good,0,x\nnarrow,3,x\ntwice,0,x\ngone,0,x\n"
    tables = converted(
        "sotab", write("gt.csv", "table_name,column_index,label\n" + labels), status=1
    )
    assert [table.id for table in tables] == ["good"]
    errors = capsys.readouterr().err
    assert all(part in errors for part in ("column 3", "twice: 2 files", "gone: 0 files"))


def test_the_corpus_papers_release():
    def row(*values):
        return {"row": {"cells": [{"number": n, "value": v} for n, v in enumerate(values)]}}

    context = {"article": {"title": "Prizes"}, "ordinal": 1}
    source = {"context": context, "headers": [row("Who", "Year")], "rows": [row("Ada", "1843")]}
    relation = {"name": "won", "subj column": 0, "obj column": 1}
    [table] = converted(
        "macdonald", write("r.json", {"data": [{"table": source, "relation": relation}]})
    )
    assert (table.columns, table.relations) == ([["Ada"], ["1843"]], [(0, 1, "won")])


@pytest.mark.parametrize(
    ("format_", "content", "cause"),
    [
        ("doduo", "a,b\n1,2\n", "lacks table_id"),
        ("doduo", DODUO_HEADER + "a,x,city,1,Oslo\n", "column's number"),
        ("doduo", DODUO_HEADER + 'a,0,city,1,"Oslo\n', "not valid CSV"),
        ("sato", "", "empty"),
        ("turl-types", {"a": 1}, "not a JSON list"),
        ("turl-relations", [[*RIVERS, [["a"], ["b"]]]] * 9, "first 5 tables all failed"),
        ("semtab", "T1,0,http://example.org/Q5\n", "--tables"),
        ("semtab", "T1,0\n", "an IRI"),
        ("sotab", "a,b\n", "lacks table_name"),
    ],
)
def test_a_wrong_file_is_named_and_replaces_nothing(format_, content, cause, capsys):
    write("out.jsonl", "precious")
    arguments = [write("in.dat", content), "--from", format_, "--out", "out.jsonl", "--overwrite"]
    assert main(["convert", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert Path("out.jsonl").read_text() == "precious"


def test_wrong_calls():
    source = write("a.csv", "city\nOslo\n")
    for wrong in ({"format": "nope"}, {"tables": "."}, {"separator": ";"}, {"out": source}):
        with pytest.raises(UsageError):
            convert(source, **{"out": "out.jsonl", "format": "sato"} | wrong)
    with pytest.raises(WatchogError, match=r"gone\.csv"):
        convert([source, "gone.csv"], "out.jsonl", format="sato")
    assert not Path("out.jsonl").exists()


CELLS = st.text(st.characters(codec="utf-8", exclude_characters=";"), min_size=1, max_size=6)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_cells_survive(columns):
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "cv.csv"), Path(folder, "out.jsonl")
        with source.open("w", encoding="utf-8", newline="") as file:
            file.write(DODUO_HEADER)
            csv.writer(file).writerows(["t", i, "x", 0, ";".join(c)] for i, c in enumerate(columns))
        assert convert(source, out, format="doduo", separator=";") == 1
        assert next(read_tables(out)).columns == columns


@pytest.mark.parametrize("out", ["labels.csv", "t1.csv"])
def test_an_input_is_never_replaced(tmp_path, out):
    (tmp_path / "labels.csv").write_text("t1,0,http://example.org/City\n")
    (tmp_path / "t1.csv").write_text("col0\nYork\n")
    before = (tmp_path / out).read_text()
    with pytest.raises(UsageError, match="also an input"):
        convert(tmp_path / "labels.csv", tmp_path / out, format="semtab", overwrite=True)
    assert (tmp_path / out).read_text() == before
