import bz2
import gzip
import io
import json
import os
import re
import tarfile
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchog.io.formats.html import parse_page
from watchog.wiki import RunOptions, extract_tables, read_release
from watchog.wiki.extract.page import page_tables
from watchog.wiki.extract.wikitext import Renderer
from watchog.wiki.titles import Site

ARTICLE = """{{Infobox person|name=Ada

|born=1970}}
'''Ada Stone''' is an [[actor]].<ref>{{cite web|url=x}}</ref>

More about her.
== Work ==
=== Film ===
Her films.
<!--
{|
|hidden
|}
-->
{| class="wikitable"
|+ style="color:red" | Leading roles
! rowspan=2 | Year !! rowspan=2 | Title !! colspan=2 | Credited as
|-
! Actor !! Writer
|-
|-
| rowspan="2" | 1999 || ''[[old name|Dust]]''<ref name=a /> || colspan=2 {{yes}}
|-
| <small>[[Salt (film)#Plot|Salt]] || {{yes}} || {{no}}
|-
| colspan=4 | Source: the studio
|}
"""


def page(title, text="", extra="<ns>0</ns>"):
    body = f"<revision><text>{escape(text)}</text></revision>"
    return f"<page><title>{title}</title>{extra}{body}</page>"


def dump(*pages):
    return f"<mediawiki><siteinfo/>{''.join(pages)}</mediawiki>".encode()


def tables_of(wikitext, on_error=None):
    html = Renderer(Site()).page(wikitext)
    return list(page_tables(parse_page(html), "Page", Site(), "a file", on_error))


def test_a_dump_gives_grids_links_and_context(tmp_path, wiki, json_lines):
    redirect = page("Old name", extra='<ns>0</ns><redirect title="Dust (film)"/>')
    xml = dump(page("Ada Stone", ARTICLE), page("Talk:Ada", ARTICLE, "<ns>1</ns>"), redirect)
    (tmp_path / "dump.xml.bz2").write_bytes(bz2.compress(xml))
    assert wiki("tables", tmp_path / "dump.xml.bz2", "--out", tmp_path / "out.jsonl") == 0
    assert json_lines(tmp_path / "out.jsonl") == [
        {
            "id": "Ada_Stone_0",
            "headers": ["Year", "Title", "Credited as Actor", "Credited as Writer"],
            "columns": [["1999", "1999"], ["Dust", "Salt"], ["Yes", "Yes"], ["Yes", "No"]],
            "links": [[[], []], [["Dust (film)"], ["Salt (film)"]], [[], []], [[], []]],
            "page_title": "Ada Stone",
            "page_intro": "Ada Stone is an actor.",
            "section_title": "Work -- Film",
            "section_text": "Her films.",
            "caption": "Leading roles",
        }
    ]
    assert wiki("tables", tmp_path / "dump.xml.bz2", "--out", tmp_path / "out.jsonl") == 2


@pytest.mark.parametrize(
    ("markup", "text", "links"),
    [
        ("{{flag|Kenya}}", "Kenya", ["Kenya"]),
        ("{{GER}}", "Germany", ["Germany"]),
        ("{{flagicon|FRA}}", "France", ["France"]),
        ("{{flagicon|FRA}} [[Jo Roux]]", "Jo Roux", ["Jo Roux"]),
        ("{{fb|BRA}}", "Brazil", ["Brazil national football team"]),
        ("{{sortname|Jo|Roux|dab=actor}}", "Jo Roux", ["Jo Roux (actor)"]),
        ("{{sortname|Jo|Roux|nolink=1}}", "Jo Roux", []),
        ("{{dts|2001|3|04}}", "March 4, 2001", []),
        ("{{dts|format=dmy|2001-03-04}}", "4 March 2001", []),
        ("{{convert|1200|m|ft|0}}", "1,200 m", []),
        ("{{convert|5|to|10|km|mi}}", "5 to 10 km", []),
        ("{{sort|Roux|[[Jo Roux|{{small|Jo}}]]}}", "Jo", ["Jo Roux"]),
        ("x{{no such template|[[A]]}}", "x", []),
        ("[[File:A.png|20px|[[B]]]] A &amp; B<br>C", "A & B C", []),
        ("[https://example.org site] a < b", "site a < b", []),
        ("<nowiki>[[x]]</nowiki>", "[[x]]", []),
        ('<span style="display:none">007</span>[[AT&T]]', "AT&T", ["AT&T"]),
        ("open [[link", "open link", []),
    ],
)
def test_cell_markup_is_rendered(markup, text, links):
    [table] = tables_of(f'{{| class="wikitable"\n! A\n|-\n| {markup}\n|}}')
    assert (table.columns, table.links) == ([[text]], [[links]])


PIECES = ["{{", "}}", "[[", "]]", "|", "||", "\n|-\n|", "\n!", "''", "<b>", "</td>", "a", " ", "="]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "{{dts|", "{{convert|", "{{flag|", "1"]), max_size=25))
def test_broken_markup_never_reaches_a_cell(pieces):
    for table in tables_of('{| class="wikitable"\n|' + "".join(pieces) + "\n|}", lambda _: None):
        assert len(set(map(len, table.columns))) <= 1
        assert not any(re.search(r"\{\{|\[\[|<b>", c) for cells in table.columns for c in cells)


def test_a_malformed_page_and_a_cut_cost_only_themselves(tmp_path, wiki, json_lines, capsys):
    broken = "<page><title>Broken</title><revision></page>"
    xml = dump(page("A", ARTICLE), broken, page("B", ARTICLE))[: -len("</mediawiki>")]
    cut = bz2.compress(xml) + bz2.compress(dump(page("C", ARTICLE)))[:-40]
    (tmp_path / "dump.xml.bz2").write_bytes(cut)
    assert wiki("tables", tmp_path / "dump.xml.bz2", "--out", tmp_path / "out.jsonl") == 1
    assert [table["id"] for table in json_lines(tmp_path / "out.jsonl")] == ["A_0", "B_0"]
    errors = capsys.readouterr().err
    assert "page Broken" in errors
    assert "cut short" in errors


def test_unclosed_brackets_cost_only_themselves():
    [table] = tables_of("{|class=wikitable\n!A\n|-\n|" + "{{ [[" * 5000 + "x\n|-\n|[[B]]\n|}")
    assert (table.columns, table.links) == ([["x", "B"]], [[[], ["B"]]])


def test_a_squad_made_of_templates_is_a_table(tmp_path):
    squad = """{{Fs start}}
{{Fs player|no=1|nat=WAL|pos=GK|name=[[Jo Roux (footballer)|Jo Roux]]}}
{{Fs mid}}
{{fs player|no=9|nat=Peru|pos=FW|name=Al Fry}}
{{Fs end}}"""
    (tmp_path / "dump").write_bytes(dump(page("Delft FC", squad)))
    [table] = extract_tables(tmp_path / "dump")
    assert table.headers == ["No.", "Pos.", "Nation", "Player"]
    assert table.columns == [["1", "9"], ["GK", "FW"], ["Wales", "Peru"], ["Jo Roux", "Al Fry"]]


def test_a_folder_of_parts_is_read_in_order_whatever_their_names(tmp_path, caplog):
    for number in (1, 2, 10):
        name = f"enwiki-20261201-pages-articles-multistream{number}.xml-p1p41242.bz2"
        (tmp_path / name).write_bytes(bz2.compress(dump(page(f"P{number}", ARTICLE))))
    (tmp_path / "multistream-index1.txt-p1p41242.bz2").write_bytes(bz2.compress(b"617:10:P1\n"))
    run = RunOptions(workers=1)
    assert len(list(extract_tables(tmp_path.iterdir(), run=run))) == 3
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / ".hidden").mkdir()
    (tmp_path / ".hidden/old.xml").write_bytes(dump(page("Old", ARTICLE)))
    assert [table.id for table in extract_tables(tmp_path, run=run)] == ["P1_0", "P2_0", "P10_0"]
    assert "multistream-index1" in caplog.text


@pytest.mark.parametrize("content", [None, b"name,city\n", dump(page("A", "Only prose."))])
def test_no_input_is_an_error_and_replaces_nothing(tmp_path, wiki, content):
    (tmp_path / "in").mkdir()
    if content:
        (tmp_path / "in/dump.xml").write_bytes(content)
    (tmp_path / "out").write_text("mine")
    assert wiki("tables", tmp_path / "in", "--out", tmp_path / "out", "--overwrite") == 1
    assert (tmp_path / "out").read_text() == "mine"


def test_a_pipe_is_refused(tmp_path, wiki, capsys):
    os.mkfifo(tmp_path / "pipe")
    assert wiki("tables", tmp_path / "pipe", "--out", tmp_path / "out") == 2
    assert "save it to a file" in capsys.readouterr().err


def test_a_url_is_refused_without_its_password(tmp_path, wiki, films_file, capsys):
    out = tmp_path / "out"
    for url in ("https://me:hunter2@example.org/dump.xml", "postgresql://me:hunter2@db/wiki"):
        assert wiki("tables", url, "--out", out) == wiki("build", url, "--out", out) == 2
        for flag in ("--graph", "--entity-types", "--queries", "--verdicts", "--word-vectors"):
            for command in ("label", "build"):
                assert wiki(command, films_file, flag, url, "--out", out) == 2
    errors = capsys.readouterr().err
    assert "download it first" in errors
    assert "hunter2" not in errors
    assert not out.exists()


GERMAN = """{| class="wikitable"
! Titel !! Regie !! Land
|-
| [[Datei:A.jpg|20px|Plakat]] [[Bild:B.png]] [[Staub]] [[Kategorie:Film]]
| [[Al Frei]] [[Hilfe:Namen|?]] [[:ko:Frei|ko]]
| {{DEU}}
|}"""


def test_another_language_has_its_own_namespaces_and_sitelinks(tmp_path, wiki, json_lines, caplog):
    names = {6: "Datei", 12: "Hilfe", 14: "Kategorie"}
    namespaces = "".join(f'<namespace key="{key}">{x}</namespace>' for key, x in names.items())
    siteinfo = f"<siteinfo><dbname>dewiki</dbname><namespaces>{namespaces}</namespaces></siteinfo>"
    (tmp_path / "de").write_bytes(
        dump(page("Filme", GERMAN)).replace(b"<siteinfo/>", siteinfo.encode())
    )
    assert wiki("tables", tmp_path / "de", "--out", tmp_path / "de.jsonl") == 0
    [table] = json_lines(tmp_path / "de.jsonl")
    assert (table["id"], table["columns"][0]) == ("dewiki:Filme_0", ["Staub"])
    assert table["links"] == [[["Staub"]], [["Al Frei"]], [["Deutschland"]]]

    def claim(number):
        return [{"mainsnak": {"datavalue": {"value": {"numeric-id": number}}}}]

    entities = [
        {
            "id": "Q1",
            "claims": {"P31": claim(11424), "P57": claim(2)},
            "sitelinks": {"dewiki": {"title": "Staub"}},
        },
        {"id": "Q2", "sitelinks": {"enwiki": {"title": "Al"}, "dewiki": {"title": "Al Frei"}}},
    ]
    (tmp_path / "wikidata").write_text("\n".join(map(json.dumps, entities)))
    flags = ["--graph", tmp_path / "wikidata", "--filter", "none", "--out", tmp_path / "facts.nt"]
    assert wiki("triples", tmp_path / "de.jsonl", *flags) == 0
    assert (tmp_path / "facts.nt").read_text().splitlines()[0] == (
        "<https://de.wikipedia.org/wiki/Al_Frei> <urn:watchog:relation:director-film> "
        "<https://de.wikipedia.org/wiki/Staub> ."
    )
    assert "queries read English" in caplog.text


HTML = """<html><head><title>Lakes - Wikipedia</title></head><body>
<table class="infobox"><tr><th>Area</th><th>Depth</th></tr><tr><td>1</td><td>2</td></tr></table>
<p>Some lakes.</p><h2>List</h2>
<table class="wikitable"><tr><th>Lake</th><th>Image</th><th>Place</th></tr>
<tr><td><a href="./Lac_L%C3%A9man">Geneva</a></td><td><a href="./File:A.png"><img></a></td>
<td><a href="/w/index.php?title=Vaud&redlink=1">Vaud</a></td></tr></table></body></html>"""


def test_pages_and_article_records_give_the_same_table(tmp_path):
    (tmp_path / "lakes.html").write_text(HTML)
    records = [
        {"name": "Lakes", "article_body": {"html": HTML}},
        {"name": "Lake Geneva", "article_body": {"html": ""}, "redirects": [{"name": "Lac Léman"}]},
    ]
    (tmp_path / "articles.ndjson").write_text("\n".join(map(json.dumps, records)))
    from_record, from_page = extract_tables(tmp_path)
    assert from_page == from_record
    assert from_page.headers == ["Lake", "Place"]
    assert from_page.links == [[["Lake Geneva"]], [[]]]
    assert from_page.context.page_intro == "Some lakes."


def test_an_enterprise_archive_is_streamed_and_a_cut_keeps_what_came_before(tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for part in range(2):
            names = (f"Lakes {part} {number}" for number in range(100))
            lines = "\n".join(
                json.dumps({"name": x, "article_body": {"html": HTML}}) for x in names
            )
            member = tarfile.TarInfo(f"enwiki_namespace_0_{part}.ndjson")
            member.size = len(lines)
            archive.addfile(member, io.BytesIO(lines.encode()))
    path = tmp_path / "enwiki-NS0-20250320-ENTERPRISE-HTML.json.tar.gz"
    path.write_bytes(whole := gzip.compress(packed.getvalue(), 0))
    tables = list(extract_tables(path))
    assert len(tables) == 200
    path.write_bytes(whole[: len(whole) * 3 // 4])
    errors = []
    kept = list(extract_tables(path, on_error=errors.append))
    assert len(kept) > 100
    assert kept == tables[: len(kept)]
    assert ["cut short" in str(error) for error in errors] == [True]


def test_the_papers_release_is_read(tmp_path):
    def row(**cells):
        return {"row": {"cells": [{"number": k[1:], "value": v} for k, v in cells.items()]}}

    table = {
        "context": {"article": {"title": "Ada Stone"}, "ordinal": 2, "section": {"title": "Film"}},
        "headers": [row(c0="Year", c1="Film")],
        "rows": [row(c0="1999", c1="[[Dust|Dust (film)]]"), row(c1="Salt")],
    }
    name = "film.performance.actor..film.performance.film"
    record = {"relation": {"name": name, "subj column": -1, "obj column": 1}, "table": table}
    (tmp_path / "release.json").write_text(json.dumps({"data": [record, {}]}))
    errors = []
    [found] = read_release(tmp_path / "release.json", on_error=errors.append)
    assert found.columns == [["1999", ""], ["Dust", "Salt"]]
    assert found.links[1] == [["Dust (film)"], []]
    assert found.relations == [(-1, 1, "actor-film")]
    assert "record 2" in str(errors[0])
