from dataclasses import replace

import pytest

from watchog.io import read_tables, write_records
from watchog.table import Context
from watchog.wiki import extract_facts


@pytest.fixture
def source(tmp_path, films):
    tables = [
        replace(films, id=f"{page}_{number}", context=Context(page_title=f"Films {page}"))
        for page in range(40)
        for number in range(2)
    ]
    write_records(tables, tmp_path / "tables.jsonl")
    return tmp_path / "tables.jsonl"


def test_build_splits_by_page_and_resumes(wiki, source, graph, tmp_path):
    out = tmp_path / "corpus"
    command = ["build", source, "--graph", graph, "--out", out]
    assert wiki(*command) == 0
    pages = [
        {table.context.page_title for table in read_tables(out / f"{split}.jsonl.gz")}
        for split in ("train", "valid", "test")
    ]
    assert all(pages)
    assert sum(map(len, pages)) == 40
    assert "| director-film | graph+query | 80 | 80 |" in (out / "README.md").read_text()

    made, facts = (out / "labelled.jsonl.gz").stat(), (out / "triples.tsv").read_text()
    (out / "triples.tsv").unlink()
    assert wiki(*command) == 0
    assert (out / "triples.tsv").read_text() == facts
    assert (out / "labelled.jsonl.gz").stat().st_mtime_ns == made.st_mtime_ns

    assert wiki(*command, "--filter", "none") == 2
    assert wiki(*command, "--filter", "none", "--overwrite") == 0
    assert "writer-film" in (out / "statistics.tsv").read_text()


def test_a_resumed_build_still_reports_bad_input(wiki, films_file, graph, tmp_path, capsys):
    graph.write_text("a bad line\n")
    command = ["build", films_file, "--graph", graph, "--out", tmp_path / "corpus"]
    for _ in range(2):
        assert wiki(*command) == 1
        assert "line 1" in capsys.readouterr().err


def test_build_leaves_a_folder_of_other_files_alone(wiki, source, graph, tmp_path):
    assert wiki("build", source, "--graph", graph, "--out", tmp_path) == 2
    assert not (tmp_path / "build.json").exists()


def test_a_model_trained_on_the_corpus_needs_no_graph(wiki, source, graph, films, tmp_path):
    train = pytest.importorskip("watchog.training.train").train
    wiki("label", source, "--graph", graph, "--out", tmp_path / "labelled.jsonl")
    train(tmp_path / "labelled.jsonl", tmp_path / "model", start="none", epochs=4)
    facts = extract_facts(films.without_headers(), model=tmp_path / "model")
    assert ("Ridley Scott", "director-film", "Alien (film)") in [fact[:3] for fact in facts]
