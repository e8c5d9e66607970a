import bz2
import gzip
import sys
from dataclasses import replace
from functools import partial

import pytest

from watchog.io import read_tables, write_records
from watchog.table import Context
from watchog.wiki import RunOptions, build_corpus, dumps, extract_facts, workers
from watchog.wiki.corpus import SPLITS, without_repeats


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
    train(tmp_path / "labelled.jsonl", tmp_path / "model", start="none", epochs=4, wide_rows=4096)
    facts = extract_facts(films.without_headers(), model=tmp_path / "model")
    assert ("Ridley Scott", "director-film", "Alien (film)") in [fact[:3] for fact in facts]


def test_the_extractor_learns_from_two_of_a_pages_like_tables(films):
    other_page = replace(films, context=Context(page_title="Other"))
    other_headers = replace(films, headers=films.headers[::-1])
    tables = [films] * 5 + [other_headers] + [other_page] * 3
    assert list(without_repeats(tables)) == [films] * 2 + [other_headers] + [other_page] * 2


def test_a_small_dump_gives_a_corpus_with_empty_splits(wiki, films_file, tmp_path):
    out = tmp_path / "corpus"
    assert wiki("build", films_file, "--out", out) == 0
    sizes = [
        len(gzip.decompress((out / f"{x}.jsonl.gz").read_bytes()).splitlines()) for x in SPLITS
    ]
    assert sorted(sizes) == [0, 0, 1]
    assert "Ridley Scott" in (out / "triples.tsv").read_text()


def test_build_never_replaces_a_model_that_it_did_not_train(
    wiki, films_file, tmp_path, monkeypatch
):
    out = tmp_path / "corpus"

    def train(labelled, model):
        model.mkdir(exist_ok=True)
        (model / "model.json").write_text("the build's")

    monkeypatch.setattr("watchog.wiki.corpus._train", train)
    command = ["build", films_file, "--out", out]
    assert wiki(*command) == 0
    train(None, out / "model")
    assert wiki(*command, "--train") == wiki(*command, "--train", "--overwrite") == 2
    (out / "model/model.json").unlink()
    assert wiki(*command, "--train") == 0
    assert wiki(*command, "--train", "--threshold", "0.5", "--overwrite") == 0
    (out / "model/model.json").write_text("trained again by the user")
    assert wiki(*command, "--train") == wiki(*command, "--train", "--overwrite") == 2
    assert (out / "model/model.json").read_text() == "trained again by the user"


def test_a_model_saved_while_the_build_runs_stays(wiki, films_file, tmp_path, monkeypatch, capsys):
    out = tmp_path / "corpus"

    def save_model(*_):
        (out / "model").mkdir()
        (out / "model/model.json").write_text("the user's")

    monkeypatch.setattr("watchog.wiki.corpus._write_card", save_model)
    assert wiki("build", films_file, "--out", out, "--train", "--overwrite") == 2
    assert "move it away" in capsys.readouterr().err
    assert (out / "model/model.json").read_text() == "the user's"


def test_a_missing_extra_is_named_before_any_work(wiki, films_file, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert wiki("build", films_file, "--out", tmp_path / "corpus", "--train") == 2
    assert "'train' extra" in capsys.readouterr().err
    assert not (tmp_path / "corpus").exists()


@pytest.mark.parametrize(
    "command",
    [
        "tables films.jsonl --out films.jsonl",
        "label films.jsonl --graph graph.tsv --out films.jsonl",
        "label films.jsonl --graph graph.tsv --out graph.tsv",
        "label films.jsonl --graph graph.tsv --verdicts README.md --out README.md",
        "triples films.jsonl --graph triples.tsv --out triples.tsv",
        "sample films.jsonl --verdicts README.md --out README.md",
        "build films.jsonl --graph triples.tsv --out .",
        "build films.jsonl --graph graph.tsv --out .",
    ],
)
def test_overwrite_spares_inputs_and_users_files(
    wiki, films_file, graph, tmp_path, command, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    graph.copy("triples.tsv")
    (tmp_path / "README.md").touch()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert wiki(*command.split(), "--overwrite") == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("pack", [bytes, lambda content: bz2.compress(content, 1)])
def test_a_build_that_was_stopped_reads_only_the_parts_left(
    source, graph, tmp_path, monkeypatch, pack
):
    # Padding makes several parts out of few tables.
    source.write_bytes(pack(source.read_bytes().replace(b"\n", b" \t" * 4000 + b"\n")))
    monkeypatch.setattr(dumps, "PART_BYTES", 500)
    parse, read = workers._parse, []

    def stopping(task):
        read.append(task[0])
        if len(read) == 2:
            raise KeyboardInterrupt
        return parse(task)

    build = partial(build_corpus, source, graph=graph, run=RunOptions(workers=1))
    build(tmp_path / "whole")
    monkeypatch.setattr(workers, "_parse", stopping)
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "resumed")
    build(tmp_path / "resumed")
    assert (read.count(read[0]), read.count(read[1])) == (1, 2)
    whole, resumed = ((tmp_path / x / "triples.tsv").read_text() for x in ("whole", "resumed"))
    assert resumed == whole


@pytest.mark.parametrize("run", [{"workers": 2}, {"engine": "ray", "workers": 1}])
def test_the_corpus_is_the_same_wherever_it_is_built(source, graph, tmp_path, monkeypatch, run):
    if "engine" in run:
        pytest.importorskip("ray")
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
    source.write_bytes(b"".join(map(bz2.compress, source.read_bytes().splitlines(True))))
    build_corpus(source, tmp_path / "alone", graph, run=RunOptions(workers=1))
    monkeypatch.setattr(dumps, "PART_BYTES", 20_000)
    if "engine" not in run:
        monkeypatch.setattr("watchog.wiki.database.BATCH_CELLS", 200)
    build_corpus(source, tmp_path / "shared", graph, run=RunOptions(**run))
    for name, read in ("labelled.jsonl.gz", gzip.decompress), ("triples.tsv", bytes):
        alone, shared = (read((tmp_path / x / name).read_bytes()) for x in ("alone", "shared"))
        assert shared == alone
