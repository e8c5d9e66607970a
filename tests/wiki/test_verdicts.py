import json

import pytest

from watchog.errors import WatchogError
from watchog.wiki import LabelOptions, label_tables
from watchog.wiki.label.verdicts import read_verdicts, wilson_interval


@pytest.mark.parametrize(
    ("correct", "judged", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (0, 0, (0, 1))],  # Newcombe, 1998.
)
def test_wilson_interval(correct, judged, interval):
    assert wilson_interval(correct, judged) == pytest.approx(interval, abs=1e-4)


def test_sample_judge_and_estimate(wiki, films_file, graph, tmp_path, json_lines, capsys):
    labelled, sample = tmp_path / "labelled.jsonl", tmp_path / "sample.jsonl"
    wiki("label", films_file, "--graph", graph, "--out", labelled, "--filter", "none")
    assert wiki("sample", labelled, "--out", sample) == 0
    director, writer = json_lines(sample)
    assert director["examples"][0] == ["Michael Mann", "Heat (1995 film)"]
    assert read_verdicts([sample]) == {}

    sample.write_text(f"{json.dumps(director | {'correct': False})}\n{json.dumps(writer)}\n")
    assert wiki("sample", labelled, "--verdicts", sample) == 0
    assert "0.00 (0.00 to 0.79)" in capsys.readouterr().out
    wiki("sample", labelled, "--verdicts", sample, "--out", tmp_path / "next.jsonl")
    assert json_lines(tmp_path / "next.jsonl") == [writer]

    again = tmp_path / "again.jsonl"
    assert wiki("label", films_file, "--graph", graph, "--out", again, "--verdicts", sample) == 0
    assert "relations" not in json_lines(again)[0]


@pytest.mark.parametrize(
    "name", ["evidence", "knn1-short", "knn2-long", "centroid-short", "bayes-long"]
)
def test_filters_carry_verdicts_over_to_unjudged_tables(make_table, graph, tmp_path, name):
    tables, lines = [], []
    for number in range(42):
        section = ["Cinema releases", "Staged readings"][number % 2]
        row = [f"@Work {number}", f"@Maker {number}"]
        tables.append(make_table(f"Page {number}", ["Film", "Director"], row, section=section))
        verdict = {"relation": [1, 0, "director-film"], "correct": number % 2 == 0}
        lines.append(json.dumps({"id": f"Page {number}"} | verdict))
    (tmp_path / "verdicts.jsonl").write_text("\n".join(lines[:40]))
    options = LabelOptions(filter=name, verdicts=[tmp_path / "verdicts.jsonl"])
    *_, cinema, staged = label_tables(tables, graph, (), options)
    assert (cinema.relations, staged.relations) == ([(1, 0, "director-film")], [])


def test_the_papers_filters_need_verdicts(wiki, films_file, graph, tmp_path):
    out = tmp_path / "out.jsonl"
    assert wiki("label", films_file, "--graph", graph, "--out", out, "--filter", "knn1-long") == 2
    assert not out.exists()


@pytest.mark.parametrize(
    "line", ['{"id": "a", "relation": [0, 1, "r"], "correct": "yes"}', '{"version": 99}', "{"]
)
def test_a_bad_verdict_is_named(tmp_path, line):
    (tmp_path / "verdicts.jsonl").write_text(line)
    with pytest.raises(WatchogError, match="line 1"):
        read_verdicts([tmp_path / "verdicts.jsonl"])
