import random

import pytest

from recipe.graph import Graph, plain_name
from recipe.headers import label_from_headers, with_unrelated
from recipe.labels import sample_rows, select_balanced
from recipe.mapped import map_labels, narrowed, widen_opendata
from watchog.table import Relation, Table

FILMS = ["Alien", "Brazil", "Heat"]
PEOPLE = ["Ridley Scott", "Terry Gilliam", "Michael Mann"]
GRAPH = Graph(dict.fromkeys(FILMS, "film"), {}, frozenset({"ridley", "terry", "michael"}))


def labelled(source, **columns):
    return label_from_headers(Table("t", list(columns.values()), list(columns)), source, GRAPH)


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("ownerPhone", ["503-555-0101", "(212) 555-0188"], ["phone_number"]),
        ("phone_confirmed", ["true", "false"], ["boolean"]),
        ("email_count", ["3", "0", "12"], ["count"]),
        ("city_id", ["10", "11", "12"], ["identifier"]),
        ("city", ["a@example.org", "b@example.org"], ["email"]),
        ("city", ["17", "23"], None),
        ("latitude", ["141.25", "139.50"], None),
        ("name", PEOPLE, ["person_name"]),
        ("name", ["North Pier", "Old Mill"], None),
    ],
)
def test_a_header_labels_only_values_that_fit(header, values, expected):
    assert labelled("opendata", **{header: values}).types.get(0) == expected


def test_the_graph_settles_a_vague_header_and_vetoes_a_wrong_one():
    assert labelled("wikipedia", Title=FILMS).types == {0: ["film"]}
    assert labelled("wikipedia", City=FILMS).types == {}
    assert labelled("wikipedia", Title=["One", "Two", "Three"]).types == {}


def test_pairs_are_related_unrelated_or_left_unknown():
    years = ["1979", "1985", "1995"]
    table = labelled("wikipedia", Title=FILMS, Director=PEOPLE, Year=years, Coach=PEOPLE)
    assert set(table.relations) == {(1, 0, "director-film"), (0, 2, "work-release_date")}
    assert set(with_unrelated(table, random.Random(0)).unrelated) == {(1, 2), (1, 3), (2, 3)}


def test_mapping_turns_a_relation_round_and_drops_unknown_labels():
    pairs = [Relation(0, 1, "director"), Relation(0, 2, "contentRating")]
    table = Table("sotab-relations:Movie_x", [FILMS, PEOPLE, ["R", "PG"]], relations=pairs)
    mapped = map_labels(table, "sotab-relations")
    assert mapped.types == {0: ["film"], 1: ["person_name"]}
    assert mapped.relations == [(1, 0, "director-film")]


def test_open_datas_other_becomes_a_partial_label_unless_evident():
    columns = [["Salem", "Bend"], ["7", "x9"], ["$4.50", "$12"]]
    types = {0: ["city"], 1: ["other"], 2: ["other"]}
    table = widen_opendata(Table("t", columns, ["a", "b", "c"], types), {"city", "date"}, GRAPH)
    assert table.types == {0: ["city"], 2: ["money_amount"]}
    assert {"other", "count"} <= set(table.possible_types[1])
    assert not {"city", "date", "timestamp"} & set(table.possible_types[1])


def test_selection_keeps_the_rare_label():
    tables = [Table(str(i), [["x"]], types={0: ["city" if i else "gene"]}) for i in range(200)]
    chosen = select_balanced(tables, 4, 12, random.Random(0))
    assert sorted(table.types[0][0] for table in chosen) == ["city", "city", "city", "gene"]


def test_a_column_with_no_values_loses_its_labels():
    types, relations = {0: ["film"], 1: ["year"]}, [Relation(0, 1, "work-release_date")]
    table = Table("t", [FILMS, ["", "N/A", ""]], types=types, relations=relations)
    sample = sample_rows(table, 2, random.Random(0))
    assert (sample.n_rows, sample.types, sample.relations) == (2, {0: ["film"]}, [])


def test_titles_lose_their_brackets_but_other_cells_do_not():
    titles = ["Heat (1995 film)", "Tamil language", "5–5 (OT)", "(503) 555-0101"]
    assert list(map(plain_name, titles)) == ["Heat", "Tamil", "5–5 (OT)", "(503) 555-0101"]


@pytest.mark.parametrize(
    ("label", "header", "value", "expected"),
    [
        ("date", "Issued", "2021-03-14T09:26:00", "timestamp"),
        ("date", "Issued", "2021-03-14T00:00:00.000", "date"),
        ("date", "Issued", "03/14/2021 12:00:00 AM", "date"),
        ("date", "Period", "March 2021", "year_month"),
        ("date", "DOB", "1984-06-02", "birth_date"),
        ("date", None, "1984-06-02", "date birth_date"),
        ("country", "Country", "Kenya", "country"),
        ("country", "Citizenship", "Kenya", "nationality"),
        ("money_amount", "Total", "4.50", "money_amount"),
        ("money_amount", "unitPrice", "4.50", "price"),
        ("money_amount", None, "4.50", "money_amount price salary"),
        ("street_address", "Address", "12 Oak St, Salem, OR 97301", "address"),
        ("identifier", "id", "17", "identifier"),
        ("city", None, "Salem", "city"),
    ],
)
def test_a_coarse_label_is_settled_or_made_partial(label, header, value, expected):
    table = narrowed(Table("t", [[value]], header and [header], {0: [label]}))
    assert set((table.types | table.possible_types)[0]) == set(expected.split())


def test_other_allows_the_types_that_its_source_lacked():
    table = narrowed(Table("t", [["0.7"]], types={0: ["other"]}))
    assert {"other", "measurement"} <= set(table.possible_types[0])
    assert "timestamp" not in table.possible_types[0]
