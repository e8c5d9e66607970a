import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from watchog.cli.main import main
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.vectors import ColumnIndex, embed, similar, suggest_columns

COLLECTION = {
    "staff.csv": "email,city,Phone\n"
    "ann@example.com,Paris,+33 1 99 00 12 34\n"
    "bo.li@example.org,Madrid,+34 910 00 56 78\n"
    "cy@example.net,Vienna,+43 1 555 90 12\n",
    "prices.csv": "day,price\n2020-01-05,$4.50\n2020-02-11,$12.25\n2021-07-30,$7.99\n",
}
QUERY = (
    "town,email,notes\nLisbon,di@example.com,\nBerlin,ed.ng@example.org,\nRome,flo@example.net,\n"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    (folder / "lake").mkdir()
    for name, content in COLLECTION.items():
        (folder / "lake" / name).write_text(content)
    (folder / "query.csv").write_text(QUERY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["embed", "lake", "--out", "lake.index"]) == 0
        yield folder


@pytest.fixture
def answers(folder, capsys):
    def run(*arguments, status=0):
        assert main([*arguments, "--format", "json"]) == status
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_embed_gives_the_same_unit_vectors_as_json_and_as_arrays(answers, tmp_path):
    records = answers("embed", "lake")
    assert [column["header"] for column in records[0]["columns"]] == ["day", "price"]
    assert main(["embed", "lake", "--out", str(tmp_path / "v.npz")]) == 0
    arrays = np.load(tmp_path / "v.npz", allow_pickle=False)
    listed = [column["vector"] for record in records for column in record["columns"]]
    np.testing.assert_allclose(arrays["vectors"], listed, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(listed, axis=1), 1, atol=1e-4)
    assert (arrays["ids"][arrays["table"][3]], arrays["column"][3]) == (records[1]["id"], 1)


def test_a_vector_depends_on_neither_its_batch_nor_hidden_headers(folder):
    alone = next(embed("query.csv", headers=False))
    renamed = replace(alone.table, headers=["a", "b", "c"])
    *_, in_batch = embed(["lake", renamed], headers=False)
    np.testing.assert_allclose(alone.vectors, in_batch.vectors, atol=1e-5)


def test_similar_pairs_columns_by_content(answers):
    [result] = answers("similar", "query.csv", "--in", "lake.index", "--top", "2")
    town, email, notes = (column["nearest"] for column in result["columns"])
    assert (town[0]["header"], email[0]["header"], notes) == ("city", "email", [])
    assert len(email) == 2
    best = result["unionable"][0]
    assert Path(best["table"]).name == "staff.csv"
    assert [match and match["index"] for match in best["columns"]] == [1, 0, None]
    assert answers("similar", "query.csv", "--in", "lake", "--top", "2") == [result]


def test_a_file_is_not_its_own_answer_however_its_path_is_written(answers, folder):
    [result] = answers("similar", str(folder / "lake/staff.csv"), "--in", "lake.index")
    assert {match["header"] for match in result["columns"][0]["nearest"]} == {"day", "price"}


def test_a_table_is_not_its_own_answer_but_its_namesake_is(folder):
    first = Table("frame", [["Paris", "Rome"]], ["city"])
    index = ColumnIndex.build([first, Table("no columns", [])])
    assert next(similar(first, index)).columns[0].nearest == []
    other = next(similar(replace(first, columns=[["Oslo", "Bern"]]), index))
    assert [match.table for match in other.columns[0].nearest] == ["frame"]
    for empty in (Table("blank", [["", "n/a"]]), Table("no columns", [])):
        assert next(similar(empty, index)).unionable == []
    assert next(suggest_columns(first, index)).suggestions == []


def test_the_graph_finds_what_comparing_with_every_column_finds(monkeypatch):
    tables = [Table(str(n), [[str(n**3 + i * n) for i in range(4)]]) for n in range(300)]
    index, query = ColumnIndex.build(tables), Table("q", [["1000", "1010", "1020", "1030"]])
    exact = next(similar(query, index, top=1))
    monkeypatch.setattr("watchog.vectors.index._EXACT_UP_TO", 0)
    assert next(similar(query, index, top=1)) == exact
    assert exact.columns[0].nearest[0].table == "10"


def test_suggestions_are_what_like_tables_have_and_the_query_lacks(answers):
    [result] = answers("suggest-columns", "query.csv", "--in", "lake.index")
    scores = {each["header"]: each["score"] for each in result["suggestions"]}
    assert set(list(scores)[:2]) == {"Phone", "city"}
    assert "email" not in scores
    assert scores["Phone"] + scores.get("price", 0) == pytest.approx(1, abs=1e-3)


def test_cells_decide_between_tables_with_the_same_header():
    collection = [
        Table("a", [["Oslo", "Lima", "Cairo"], ["1", "2", "3"]], ["name", "population"]),
        Table("b", [["Ann Smith", "John Lee", "Mary Jones"], ["1", "2", "3"]], ["name", "age"]),
    ]
    queries = [
        Table("people", [["Peter Brown", "Susan Clark"]], ["Name"]),
        Table("no header", [["Madrid", "Tokyo"]]),
    ]
    results = suggest_columns(queries, collection, top=2)
    people, cities = ([each.header for each in result.suggestions] for result in results)
    assert people == ["age", "population"]
    assert set(cities) == {"name", "population"}


def test_an_index_outlives_the_pre_trained_model_that_made_it(answers, tmp_path):
    model, index = tmp_path / "model", str(tmp_path / "saved")
    replace(ModelFolder.read(), tasks={}).write(model, "")
    flags = ["--model", str(model), "--no-headers"]
    assert main(["embed", "lake", *flags, "--format", "index", "--out", index]) == 0
    expected = answers("similar", "query.csv", "--in", "lake", *flags)
    model.rename(tmp_path / "gone")
    assert answers("similar", "query.csv", "--in", index) == expected


def test_a_bad_source_fails_alone(answers):
    assert len(answers("similar", "gone.csv", "query.csv", "--in", "lake", "lost", status=1)) == 1


def test_text_stays_text_in_the_terminal(folder, tmp_path, capsys):
    (tmp_path / "odd.csv").write_text("email,[red]x\x1b[2J\nann@example.com,1\nbo@example.com,2\n")
    for command in ("similar", "suggest-columns"):
        assert main([command, "query.csv", "--in", str(tmp_path)]) == 0
        assert r"[red]x\x1b[2J" in capsys.readouterr().out


def test_damaged_and_newer_indexes_are_refused(folder, tmp_path, capsys):
    whole = (folder / "lake.index").read_bytes()
    in_graph = whole.index(b"columns.usearch") + 100
    (tmp_path / "short.index").write_bytes(whole[:5000])
    (tmp_path / "changed.index").write_bytes(whole[:in_graph] + b"oops" + whole[in_graph + 4 :])
    with zipfile.ZipFile(tmp_path / "newer.index", "w") as archive:
        archive.writestr("index.json", '{"format_version": 2}')
    for name, cause in [("short", "damaged"), ("changed", "damaged"), ("newer", "newer Watchog")]:
        assert main(["similar", "query.csv", "--in", str(tmp_path / f"{name}.index")]) == 1
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("embed lake --out lake.index", "--overwrite"),
        ("embed lake --format npz", "--out"),
        ("similar query.csv --in lake.index --model other", "--model"),
        ("similar query.csv --in lake.index --no-headers", "made with headers"),
        ("similar query.csv --in lake.index lake", "other sources"),
        ("suggest-columns query.csv --in lake --top 0", "--top"),
    ],
)
def test_wrong_calls(command, cause, folder, capsys):
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_no_command_needs_torch(folder):
    script = (
        "import sys; from watchog.cli.main import main\n"
        "for name in 'similar', 'suggest-columns':\n"
        "    assert main([name, 'query.csv', '--in', 'lake.index']) == 0\n"
        "assert not {'torch', 'pandas', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("embed query.csv --out query.csv", 2),
        ("embed lake --out lake/staff.csv", 2),
        ("similar query.csv --in lake.index --out lake.index", 2),
        ("suggest-columns query.csv --in lake --out lake/prices.csv", 2),
        ("embed typo.csv --out query.csv", 1),
        ("similar typo.csv --in lake.index --out query.csv", 1),
    ],
)
def test_overwrite_spares_inputs_and_needs_a_result(command, status, folder):
    out = Path(command.split()[-1])
    before = out.read_bytes()
    assert main([*command.split(), "--overwrite"]) == status
    assert out.read_bytes() == before
