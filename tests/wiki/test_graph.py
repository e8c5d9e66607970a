import gzip
import json

import pytest

from watchog.errors import WatchogError
from watchog.wiki import RunOptions
from watchog.wiki.database import scratch_database
from watchog.wiki.graph import load_graph
from watchog.wiki.rules import load_rules
from watchog.wiki.titles import Site


def facts_of(path, on_error=None, site="enwiki"):
    with scratch_database() as database:
        graph = load_graph(
            path, (), load_rules(), Site(site), database, run=RunOptions(), on_error=on_error
        )
        return set(graph.facts())


def ntriples(path, text):
    prefixes = {
        "r:": "http://dbpedia.org/resource/",
        "o:": "http://dbpedia.org/ontology/",
        "f:": "http://rdf.freebase.com/ns/",
        "w:": "http://www.wikidata.org/entity/",
        "p:": "http://www.wikidata.org/prop/direct/",
        "a:": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    }
    lines = [
        "\t".join(f"<{prefixes[t[:2]]}{t[2:]}>" if t[:2] in prefixes else t for t in line.split())
        for line in text.strip().splitlines()
    ]
    path.write_text("".join(f"{line}\t.\n" for line in lines))
    return path


def test_dbpedia_properties_are_told_apart_by_type(tmp_path):
    text = """
        r:Am%C3%A9lie a:type o:Film
        r:Am%C3%A9lie o:director r:Jeunet
        r:Am%C3%A9lie o:genre r:Comedy
        r:Jeunet o:wikiPageRedirects r:Jean-Pierre_Jeunet
        r:Lost a:type o:TelevisionShow
        r:Lost o:director r:Jack_Bender
        r:Jo a:type o:Person
        r:Jo o:careerStation r:Jo__1
        r:Jo__1 o:team r:AFC_Ajax
    """
    assert facts_of(ntriples(tmp_path / "dbpedia.nt", text)) == {
        ("Jean-Pierre Jeunet", "director-film", "Amélie"),
        ("Amélie", "film-genre", "Comedy"),
        ("Jeunet", "redirect", "Jean-Pierre Jeunet"),
        ("AFC Ajax", "sports_team-player", "Jo"),
    }


def test_freebase_relations_pass_through_their_middle_node(tmp_path):
    text = """
        f:m.1 f:type.object.key "/wikipedia/en_title/Ren$00E9e_Roux"
        f:m.1 f:type.object.key "/wikipedia/en/An_alias"
        f:m.2 f:type.object.key "/wikipedia/en_title/Dust_$0028film$0029"
        f:m.3 f:type.object.key "/wikipedia/en_title/Sam_Stone"
        f:m.8 f:film.performance.actor f:m.1
        f:m.8 f:film.performance.film f:m.2
        f:m.1 f:people.person.spouse_s f:m.9
        f:m.9 f:people.marriage.spouse f:m.1
        f:m.9 f:people.marriage.spouse f:m.3
        f:m.1 f:people.person.place_of_birth f:m.untitled
    """
    dump = tmp_path / "freebase-rdf-latest.gz"
    dump.write_bytes(gzip.compress(ntriples(dump, text).read_bytes()))
    assert facts_of(dump) == {
        ("Renée Roux", "actor-film", "Dust (film)"),
        ("Renée Roux", "person-spouse", "Sam Stone"),
        ("Sam Stone", "person-spouse", "Renée Roux"),
    }


def test_wikidata_claims_qualifiers_and_dates(tmp_path):
    def snak(value):
        return {"datavalue": {"value": {"numeric-id": value} if type(value) is int else value}}

    def entity(number, title, **claims):
        return {"id": f"Q{number}", "sitelinks": {"enwiki": {"title": title}}, "claims": claims}

    entities = [
        entity(
            1,
            "Dust",
            P31=[{"mainsnak": snak(11424)}],
            P161=[{"mainsnak": snak(2), "qualifiers": {"P453": [snak(3)]}}],
            P57=[{"mainsnak": snak(2), "rank": "deprecated"}, {"mainsnak": {}}],
        ),
        entity(2, "Ada", P569=[{"mainsnak": snak({"time": "+1970-00-00T00", "precision": 9})}]),
        entity(3, "Hamlet"),
        {"id": "Q4", "sitelinks": [], "claims": []},
    ]
    (tmp_path / "wikidata.json").write_text("[\n" + ",\n".join(map(json.dumps, entities)) + "\n]")
    assert facts_of(tmp_path / "wikidata.json") == {
        ("Ada", "actor-film", "Dust"),
        ("Ada", "actor-character", "Hamlet"),
        ("Ada", "person-birth_date", "1970"),
    }


def test_bad_lines_and_a_cut_are_named_and_the_rest_is_kept(tmp_path):
    text = '\ufeffa_"b\tdirector-film\tC\r\nno tabs\nD\tdirector-film\tE\n'
    (tmp_path / "graph.tsv.gz").write_bytes(gzip.compress(text.encode())[:-8])
    errors = []
    facts = facts_of(tmp_path / "graph.tsv.gz", errors.append)
    assert facts == {('A "b', "director-film", "C"), ("D", "director-film", "E")}
    assert ["line 2" in str(errors[0]), "cut short" in str(errors[1])] == [True, True]


def test_without_a_handler_a_bad_line_raises(tmp_path):
    with pytest.raises(WatchogError, match="line 1: not a valid N-Triples line"):
        facts_of(ntriples(tmp_path / "graph.nt", 'r:A o:spouse "open'))


@pytest.mark.parametrize(
    ("content", "cause"),
    [("<?xml version='1.0'?>\n<rdf:RDF>", "none of TSV"), ("@prefix wd: <http://a/> .", "Turtle")],
)
def test_another_format_is_named(tmp_path, content, cause):
    (tmp_path / "graph.nt").write_text(content)
    with pytest.raises(WatchogError, match=cause):
        facts_of(tmp_path / "graph.nt")


TRUTHY = """
    w:Q1 p:P31 w:Q11424
    w:Q1 p:P57 w:Q2
    w:Q1 p:P18 w:Q9
    w:Q1 p:P577 "1995-01-01T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>
    w:Q2 p:P569 "1943-02-05T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>
"""


@pytest.mark.parametrize("gap", ["", "\n"])
def test_the_truthy_dump_takes_its_titles_from_the_sitelinks_table(tmp_path, gap, caplog):
    truthy = ntriples(tmp_path / "latest-truthy.nt", TRUTHY)
    assert facts_of(truthy) == set()
    assert "wb_items_per_site" in caplog.text
    rows = ["(7,1,'enwiki','Dust')", "(8,1,'dewiki','Staub')"]
    rows += [r"(9,2,'enwiki','Al O\'Fry')", "(10,2,'dewiki','Al Frei')"]
    sql = f"-- MariaDB dump\nINSERT INTO `wb_items_per_site` VALUES {gap}{f',{gap}'.join(rows)};\n"
    (tmp_path / "sitelinks.sql.gz").write_bytes(gzip.compress(sql.encode()))
    assert facts_of(tmp_path) == {
        ("Al O'Fry", "director-film", "Dust"),
        ("Dust", "film-release_year", "1995"),
        ("Al O'Fry", "person-birth_date", "1943-02-05"),
    }
    assert ("Al Frei", "director-film", "Staub") in facts_of(tmp_path, site="dewiki")


def test_the_full_rdf_dump_and_dbpedias_chapters_name_their_own_titles(tmp_path):
    text = f"""{TRUTHY.strip()}
        <https://de.wikipedia.org/wiki/Staub_(Film)> <http://schema.org/about> w:Q1
        <https://de.wikipedia.org/wiki/J%C3%BCrgen> <http://schema.org/about> w:Q2
        <https://en.wikipedia.org/wiki/George> <http://schema.org/about> w:Q2
        <http://de.dbpedia.org/resource/Jürgen> o:birthPlace <http://de.dbpedia.org/resource/Köln>
    """
    facts = facts_of(ntriples(tmp_path / "all.nt", text), site="dewiki")
    assert ("Jürgen", "director-film", "Staub (Film)") in facts
    assert ("Jürgen", "person-place_of_birth", "Köln") in facts
