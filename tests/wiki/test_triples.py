import csv
from dataclasses import replace

import pyoxigraph
import pytest

from watchog.table import Relation
from watchog.wiki import extract_facts, write_facts
from watchog.wiki.label.queries import parse_literal


def test_facts_are_new_or_known(wiki, films_file, graph, tmp_path):
    graph.write_text(graph.read_text() + "Alien (film)\tfilm-release_year\t1979-05-25\n")
    assert wiki("triples", films_file, "--graph", graph, "--out", tmp_path / "facts.tsv") == 0
    with open(tmp_path / "facts.tsv", newline="") as file:
        facts = list(csv.DictReader(file, delimiter="\t"))
    assert {(f["subject"], f["object"], f["status"], f["row"]) for f in facts} == {
        ("Michael Mann", "Heat (1995 film)", "known", "0"),
        ("Ridley Scott", "Alien (film)", "new", "1"),
        ("David Fincher", "Se7en", "new", "2"),
        ("Heat (1995 film)", "1995", "new", "0"),
        ("Alien (film)", "1979", "known", "1"),
    }
    assert all(0.7 <= float(fact["confidence"]) <= 1 for fact in facts)
    assert wiki("triples", films_file, "--out", tmp_path / "facts.xml") == 2


def test_a_fact_names_the_entity_that_the_cell_means(make_table):
    riders = make_table("Race", ["Rider", "Nation"], ["Jo Roux (COL)", "KEN"], ["Vacant", "@Peru"])
    links = [[["Jo Roux", "Colombia"], []], [["Kenya at the 2012 Summer Olympics"], ["Peru"]]]
    alumni = make_table("List of Yale University alumni", ["Name", "Year"], ["@Al Fry", "1990"])
    credits = make_table("Ada", ["Film", "Director"], ["@Dust", "Yes"], ["@Salt", "No"])
    facts = extract_facts([replace(riders, links=links), alumni, credits])
    assert [fact[:3] for fact in facts] == [
        ("Jo Roux", "person-nationality", "Kenya"),
        ("Yale University", "person-graduate", "Al Fry"),
        ("Ada", "director-film", "Dust"),
    ]


def test_hostile_text_stays_text(make_table, tmp_path):
    table = make_table('A "page" <x>', ["A", "B"], ['@Who> "is" {it}?', '=cmd"\\\n<b> .'])
    facts = list(extract_facts(replace(table, relations=[Relation(0, 1, "my <label>")])))
    write_facts(facts, tmp_path / "facts.nt")
    triples = list(pyoxigraph.parse(path=tmp_path / "facts.nt"))
    assert '=cmd"\\ <b> .' in {triple.object.value for triple in triples}
    assert "urn:watchog:relation:my%20%3Clabel%3E" in {t.predicate.value for t in triples}
    write_facts(facts, tmp_path / "facts.tsv")
    assert (tmp_path / "facts.tsv").read_text().splitlines()[1].split("\t")[2].startswith("'=cmd")


@pytest.mark.parametrize(
    ("cell", "value", "expected"),
    [
        ("March 23 , 1908", "date", "1908-03-23"),
        ("(1989-11-21) 21 November 1989 (age 26)", "date", "1989-11-21"),
        ("03/04/1990", "date", None),
        ("31 February 1990", "date", None),
        ("c. 1890", "date", None),
        ("4 May 44 BC", "date", None),
        ("1 Oct 2001", "year", "2001"),
        ("2003–05", "year", None),
        ("1990s", "year", None),
        ("12,442,373 [4]", "count", "12442373"),
        ("1,24,42,373", "count", "12442373"),
        ("3.5 million", "count", None),
        ("1.234", "count", None),
    ],
)
def test_literals(cell, value, expected):
    assert parse_literal(cell, value) == expected
