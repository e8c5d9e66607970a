from collections import Counter
from dataclasses import replace

import pytest

from watchog.errors import UsageError
from watchog.wiki import LabelOptions, label_tables
from watchog.wiki.rules import DATA, load_rules


def relations_of(tables, graph, **options):
    return [set(t.relations) for t in label_tables(tables, graph, (), LabelOptions(**options))]


def test_the_director_who_also_wrote_the_film(wiki, films_file, graph, tmp_path, json_lines):
    assert wiki("label", films_file, "--graph", graph, "--out", tmp_path / "out.jsonl") == 0
    [table] = json_lines(tmp_path / "out.jsonl")
    assert table["relations"] == [[1, 0, "director-film"]]
    [evidence] = table["evidence"]
    # The graph knows both ends in the first two rows, and relates those of the first.
    assert (evidence["matched_rows"], evidence["matchable_rows"]) == (1, 2)
    assert evidence["method"] == "graph+query"
    assert [0, 1] not in table["unrelated"]
    assert [1, 3] in table["unrelated"]


def test_without_a_filter_every_proposal_is_kept(films, graph):
    assert relations_of(films, graph, filter="none") == [
        {(1, 0, "director-film"), (1, 0, "writer-film")}
    ]


def test_the_graph_alone_needs_many_rows(make_table, tmp_path):
    rows = [[f"@Person {i}", f"@Picture {i}"] for i in range(12)]
    supported = make_table("Supported", ["Who", "What"], *rows)
    mismatched = [[rows[i][0], rows[i - 1][1]] for i in range(2, 12)]
    chance = make_table("By chance", ["Who", "What"], rows[0], *mismatched)
    graph = tmp_path / "graph.tsv"
    graph.write_text("".join(f"{a[1:]}\tdirector-film\t{b[1:]}\n" for a, b in rows))
    assert relations_of([supported, chance], graph) == [{(0, 1, "director-film")}, set()]


def test_queries_read_headers_sections_and_kinds(make_table, graph):
    intro = "Ada Stone (born 1970) is a Welsh actress."
    roles = [["1999", "@Dust", "Mary"], ["2001", "@Salt", "Nurse Jones"]]
    headers = ["Year", "Title", "Role ( s )"]
    squad = [["GK", "@Jo Roux", "@Wales"], ["MF", "@Al Fry", "@Peru"]]
    cases = [
        (
            make_table("Ada Stone", headers, *roles, section="Film", intro=intro),
            {(-1, 1, "actor-film"), (-1, 2, "actor-character")},
        ),
        (
            make_table("Ada Stone", headers, *roles, section="Television", intro=intro),
            {(-1, 2, "actor-character")},
        ),
        (
            make_table("Cup squads", ["Pos.", "Player", "Nation"], *squad),
            {(0, 1, "football_position-player"), (1, 2, "person-nationality")},
        ),
        (
            make_table("League", ["Club", "City/Town", "Stadium"], ["@Ajax", "@Delft", "@De Kuip"]),
            {(1, 2, "location-contains")},
        ),
        (make_table("Draft", ["Pos.", "Player"], ["QB", "@Jo Roux"], intro="An MLS town."), set()),
        (make_table("Results", ["Place", "School"], ["5th", "@Delft College"]), set()),
        (
            make_table(
                "Election",
                ["Winner", "Party", "Runner-up", "Party"],
                ["@Jo Roux", "@Labour", "@Al Fry", "@Liberal"],
            ),
            {(1, 0, "political_party-politician"), (3, 2, "political_party-politician")},
        ),
        (make_table("Two halves", ["Consort", "Consort"], ["@Jo Roux", "@Al Fry"]), set()),
        (
            make_table("Trams", ["Name", "Location", "Opened"], ["Oak", "@Kent County", "1901"]),
            {(1, 0, "location-contains")},
        ),
        (make_table("Counts", ["Film", "Director"], ["12", "3"]), set()),
    ]
    tables, expected = zip(*cases, strict=True)
    assert relations_of(tables, graph) == list(expected)


def test_odd_tables_pass_through(films, graph):
    odd = [
        replace(films, columns=[], headers=None, links=None),
        replace(films, headers=None, links=None, columns=[["\ud800\x00\t"], [], ["a", "b"]]),
        replace(films, links=[[], [], [], []]),
    ]
    assert [t.columns for t in label_tables(odd, graph)] == [t.columns for t in odd]


def test_dates_and_numbers_are_labelled_only_when_asked(films, graph):
    assert relations_of(films, graph, literals=True) == [
        {(1, 0, "director-film"), (0, 2, "film-release_year")}
    ]


def test_the_queries_cover_the_papers_relations():
    rules = load_rules()
    counts = Counter(q.relation for q in rules.queries if q.relation not in rules.literal_relations)
    assert len(counts) == 28
    assert counts.total() >= 150


def test_the_built_in_rules_pass_the_checks_that_users_files_get(tmp_path):
    copies = [(DATA / name).copy_into(tmp_path) for name in ("relations.toml", "queries.toml")]
    assert len(load_rules(copies).queries) == len(load_rules().queries)


def test_users_add_relations_of_their_own(make_table, graph, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("[queries.site-architect]\nbuilt = { subject = '@site', object = 'architect' }")
    table = make_table("Towers", ["Tower", "Architects"], ["@The Shard", "@Renzo Piano"])
    assert relations_of(table, graph, queries=[path]) == [{(0, 1, "site-architect")}]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("{ subject = 'a' }", "'object'"),
        ("{ subject = 'a', object = 'b', sektion = 'c' }", "'sektion'"),
        ("{ subject = '@nothing', object = 'b' }", "no term"),
        ("{ subject = 'a', object = 'b', object_kind = 'alien' }", "no kind"),
        ("{ subject = 'a', object = 'b', title = '(' }", "not valid"),
        ("{ subject = 'a', object = 'b', unless = { title = '(' } }", "not valid"),
        ("{ subject = 1, object = 'b' }", "must be a str"),
        ("{ subject", "line 2"),
    ],
)
def test_a_bad_query_is_explained(tmp_path, query, message):
    (tmp_path / "mine.toml").write_text(f"[queries.mine]\nfirst = {query}\n")
    with pytest.raises(UsageError, match=message):
        load_rules([tmp_path / "mine.toml"])
