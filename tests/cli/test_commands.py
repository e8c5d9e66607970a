import csv
import io
import json
import subprocess
import sys

import pytest

import watchog

FILMS = """Film,Director,Year
Alien,Ridley Scott,1979
Heat,Michael Mann,1995
The Piano,Jane Campion,1993
Spirited Away,Hayao Miyazaki,2001
"""


@pytest.fixture
def films(tmp_path):
    (tmp_path / "films.csv").write_text(FILMS)
    return tmp_path / "films.csv"


def test_json_output(command, films):
    status, out, _ = command("annotate", films, "--format", "json")
    found = json.loads(out)
    assert (status, found["id"], found["n_rows"]) == (0, str(films), 4)
    director = found["columns"][1]
    assert (director["index"], director["header"], director["type"]) == (
        1,
        "Director",
        "person_name",
    )
    assert director["candidates"][0] == {
        "label": "person_name",
        "confidence": director["confidence"],
    }
    assert (1, 0, "director-film") in [tuple(r.values())[:3] for r in found["relations"]]


def test_no_headers_hides_the_text_and_keeps_the_row_out_of_the_data(command, films):
    def annotated():
        found = json.loads(command("annotate", films, "--no-headers", "--format", "json")[1])
        return found["n_rows"], [column["candidates"] for column in found["columns"]]

    before = annotated()
    films.write_text(FILMS.replace("Film,Director,Year", "Email,Price,Phone"))
    assert annotated() == before and before[0] == 4


def test_a_bad_file_is_named_and_the_rest_is_written(command, films, tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "bad.jsonl").write_text(
        '{"id": "a", "columns": [["x"]]}\n{"id": "b", "columns": 3}'
    )
    bad = [tmp_path / name for name in ("missing.csv", "empty.csv", "bad.jsonl")]
    status, out, err = command("annotate", *bad, films, "--format", "json")
    assert status == 1
    assert [json.loads(line)["id"] for line in out.splitlines()] == ["a", str(films)]
    assert all(str(path) in line for path, line in zip(bad, err.splitlines(), strict=True))
    assert "line 2" in err


def test_text_stays_text_in_every_format(command, tmp_path):
    headers = ["=cmd()", "[red]x[/red]\x1b[2J", "<script>"]
    watchog.write_records(
        [watchog.Table("t", [[h] for h in headers], headers)], tmp_path / "t.jsonl"
    )
    shown = {
        f: command("annotate", tmp_path / "t.jsonl", "--format", f)[1]
        for f in ("table", "csv", "html")
    }
    assert "[red]x[/red]" in shown["table"]
    assert "\x1b" not in shown["table"] + shown["csv"]
    assert next(csv.DictReader(io.StringIO(shown["csv"])))["header"] == "'=cmd()"
    assert "<script>" not in shown["html"] and "&lt;script&gt;" in shown["html"]


def test_nothing_is_overwritten_unasked(command, films, tmp_path, make_orders):
    out = tmp_path / "out.json"
    out.write_text("mine")
    assert command("annotate", films, "--out", out)[0] == 2 and out.read_text() == "mine"
    assert command("annotate", films, "--out", out, "--overwrite")[0] == 0
    assert json.loads(out.read_text())["n_rows"] == 4
    status, _, err = command("train", films, "--out", tmp_path, "--overwrite")
    assert status == 2 and "not a model folder" in err and films.exists()


def test_types(command, orders_model):
    listing = json.loads(command("types", "--format", "json")[1])
    email = next(entry for entry in listing["types"] if entry["name"] == "email")
    assert email["personal"] and email["iri"] == "https://schema.org/email"
    assert "buyer-order" in command("types", "--model", orders_model)[1]


def test_evaluate(command, orders_model, make_orders, tmp_path):
    watchog.write_records(make_orders(5, seed=1), tmp_path / "test.jsonl.gz")
    arguments = ["evaluate", tmp_path / "test.jsonl.gz", "--model", orders_model, "--format"]
    scores = json.loads(command(*arguments, "json")[1])
    assert scores["types"]["macro_f1"] == scores["relations"]["micro_f1"] == 1
    assert all("order_code" in command(*arguments, each)[1] for each in ("table", "html"))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "{films}", "--out", "{out}"], 1, "nothing to train on"),
        (["evaluate", "{films}"], 1, "nothing to score"),
        (["train", "{films}", "--out", "{out}", "--set", "speed=9"], 2, "no setting 'speed'"),
        (["train", "{films}", "--out", "{out}", "--set", "epochs=x"], 2, "cannot be 'x'"),
        (["train", "{films}", "--out", "{out}", "--preset", "best"], 2, "no preset 'best'"),
        (["annotate", "{films}", "--format", "pdf"], 2, "pdf"),
    ],
)
def test_wrong_calls(command, films, tmp_path, arguments, status, message):
    result = command(*(each.format(films=films, out=tmp_path / "m") for each in arguments))
    assert result[0] == status and message in result[2]


def test_help_says_what_each_command_does(command):
    assert "Score a model" in command("--help")[1]


def test_a_missing_extra_says_what_to_install(films, tmp_path):
    code = "import sys; sys.modules['torch'] = None; import watchog.__main__"
    arguments = [sys.executable, "-c", code, "train", films, "--out", tmp_path / "m"]
    run = subprocess.run(arguments, capture_output=True, text=True)
    assert run.returncode == 2 and "'train' extra" in run.stderr
    assert len(run.stderr.splitlines()) == 1


def test_the_page_of_annotations_says_what_was_not_read(command, tmp_path):
    (tmp_path / "people.csv").write_text("email\nann.lee@example.org\nbo.chan@example.com\n")
    (tmp_path / "broken.csv").write_text('a,b\n"never closed,1\n')
    (tmp_path / "README.md").write_text("# About\n")
    status, page, _ = command("annotate", tmp_path, "--format", "html")
    assert status == 1 and "broken.csv" in page and "README.md" in page
    assert '<span class="chip yes">yes</span>' in page and "How to read this" in page
