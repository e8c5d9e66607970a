"""Facts from labelled tables, row by row, each marked as new or known to the graph."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from watchog.errors import OnError, UsageError
from watchog.io import Source
from watchog.output import replacing
from watchog.report.plain import for_spreadsheet
from watchog.table import PAGE, Relation, Table, is_missing
from watchog.wiki.database import scratch_database
from watchog.wiki.inputs import Paths, StrPath, read_whole
from watchog.wiki.label import Labeller, label_all
from watchog.wiki.label.distant import DistantSupervision, Profile, is_tick
from watchog.wiki.label.filters import WORD
from watchog.wiki.label.queries import datatype, parse_literal
from watchog.wiki.label.verdicts import read_verdicts, with_evidence
from watchog.wiki.options import LabelOptions, RunOptions
from watchog.wiki.rules import Kind, RelationSpec, Rules, compiled, load_rules
from watchog.wiki.titles import Site, normal_title

ARTICLE, TEXT = "article", "text"
LONGEST_NAME = 100
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|[*†‡♦]")
_PLACEHOLDER = re.compile(
    r"tb[acd]|vacant|various.*|retired|released|free agent|unattached|undrafted|pass|not awarded"
    r"|no (award|winner).*|(him|her|them)?sel(f|ves)|non-album .*|totals?",
    re.IGNORECASE,
)


class Fact(NamedTuple):
    """What one row of a table says."""

    subject: str
    relation: str
    object: str
    status: str
    """`known` where the graph holds the fact, else `new`."""
    confidence: float | None
    subject_form: str
    object_form: str
    """`article` for a title, `text` for a cell with no link, or `date`, `gYear` or `integer`."""
    page: str
    table: str
    row: int


def extract_facts(
    tables: Source,
    graph: Paths = (),
    entity_types: Paths = (),
    options: LabelOptions | None = None,
    *,
    model: StrPath | None = None,
    run: RunOptions | None = None,
    on_error: OnError = None,
) -> Iterator[Fact]:
    """The facts of each table's relations, and of its columns of dates and numbers.

    The relations are `model`'s where one is given, else the table's own. A table that has never
    been labelled is labelled here. The other arguments are as for `label_tables`.
    """
    options, run = replace(options or LabelOptions(), literals=True), run or RunOptions()
    options.check()
    verdicts, rules = read_verdicts(options.verdicts), load_rules(options.queries)
    source = read_whole(tables, on_error)
    if model is not None:
        source = _with_predictions(source, model)
    with scratch_database() as database:
        joined = DistantSupervision(source, graph, entity_types, rules, database, run, on_error)
        complete = partial(_completed, Labeller(joined, options, verdicts), model is not None)
        columns = {"n": "INT", "r": "INT"} | dict.fromkeys(
            ["relation", "side", "name", "form"], "TEXT"
        )
        labelled = label_all(joined, complete, run)
        spool = database.spool(labelled, "ends", partial(_ends, rules), **columns)
        for table, rows in chain.from_iterable(spool.batches(_FACTS)):
            given = [evidence.get("confidence") for _, evidence in with_evidence(table)]
            confidences = [float(x) if isinstance(x, int | float) else None for x in given]
            for n, r, subject, relation, object_, status, subject_form, object_form in rows:
                yield Fact(
                    subject=subject,
                    relation=relation,
                    object=object_,
                    status=status,
                    confidence=confidences[n],
                    subject_form=subject_form,
                    object_form=object_form,
                    page=table.context.page_title,
                    table=table.id,
                    row=r,
                )


def _completed(labeller: Labeller, keep_own: bool, profile: Profile) -> Table:
    own, fresh = profile.table, labeller.label(profile)
    if not (keep_own or own.relations or own.unrelated):
        return fresh
    literals = profile.rules.literal_relations
    merged = {r: e for r, e in with_evidence(fresh) if r.label in literals}
    merged.update(with_evidence(own))
    return replace(own, relations=list(merged), evidence=list(merged.values()))


def _ends(rules: Rules, table: Table) -> Iterator[str]:
    """For each relation and row, the names at either end."""
    for n, (relation, evidence) in enumerate(with_evidence(table)):
        label = " ".join(relation.label.split())
        spec = rules.relations.get(label, RelationSpec())
        page = normal_title(str(evidence.get("page_subject") or table.context.page_title))
        ends = ("subject", relation.subject, spec.subject), ("object", relation.object, spec.object)
        for r, (side, column, kind) in product(_rows(table, relation, evidence), ends):
            if column == PAGE:
                names = [(page, ARTICLE)]
            elif side == "object" and spec.value:
                names = _literal(table.columns[column][r], spec.value)
            else:
                names = _entities(table, column, r, rules.kinds.get(kind, Kind()))
            yield from (
                f"{n}\t{r}\t{label}\t{side}\t{name}\t{form}" for name, form in names if name
            )


def _rows(table: Table, relation: Relation, evidence: dict[str, Any]) -> Iterable[int]:
    length = min(len(table.columns[column]) for column in relation[:2] if column != PAGE)
    ticks = evidence.get("ticked_column")
    if isinstance(ticks, int) and 0 <= ticks < len(table.columns):
        return [r for r, cell in enumerate(table.columns[ticks][:length]) if is_tick(cell)]
    return range(length)


def _literal(cell: str, value: str) -> list[tuple[str, str]]:
    literal = parse_literal(cell, value)
    return [(literal, datatype(literal, value))] if literal else []


def _entities(table: Table, column: int, r: int, kind: Kind) -> list[tuple[str, str]]:
    """The articles that a cell links to or, failing those, its text."""
    cell = table.columns[column][r]
    text = " ".join(_ASIDE.sub(" ", cell[:2000]).split())
    links = table.links[column] if table.links else []
    titles = [normal_title(title) for title in (links[r] if r < len(links) else [])]
    # In "Egan Bernal (COL)", only the first link shares a word with the text outside brackets.
    words = set(WORD.findall(text.lower()))
    titles = [title for title in titles if words & set(WORD.findall(title.lower()))] or titles
    if meant := list(filter(None, (_entity_behind(title, kind) for title in titles))):
        return [(title, ARTICLE) for title in meant]
    is_name = WORD.search(text) and not is_missing(text) and not _PLACEHOLDER.fullmatch(text)
    return [(text, TEXT)] if is_name and len(text) <= LONGEST_NAME else []


def _entity_behind(title: str, kind: Kind) -> str:
    """Where a country is expected, `Kenya at the 2012 Summer Olympics` stands for Kenya."""
    match = compiled(kind.stand_ins).fullmatch(title) if kind.stand_ins else None
    return "".join(filter(None, match.groups())) if match else title


# A link that is known only as another kind of entity gives way to the cell's other links, and a
# place never passes for a person or a work. Where both cells still hold several names, which
# goes with which is unknown.
_FACTS = """
WITH resolved AS (
    SELECT DISTINCT t, n, r, relation, side, form,
        if(form = 'article', coalesce(target, name), name) AS name,
        if(side = 'subject', subject_kind, object_kind) AS needed
    FROM ends LEFT JOIN redirects ON name = alias LEFT JOIN relations USING (relation)
), checked AS (
    SELECT t, n, r, relation, side, form, name, needed,
        coalesce(form = 'article' AND bool_and(kind <> needed), false) AS clashes,
        coalesce(bool_or(kind = 'place'), false) AS is_place
    FROM resolved LEFT JOIN kinds ON name = entity
    GROUP BY t, n, r, relation, side, form, name, needed
), kept AS (
    SELECT *, count(*) OVER (PARTITION BY t, n, r, side) AS in_cell FROM (
        FROM checked QUALIFY NOT clashes OR (
            bool_and(clashes) OVER (PARTITION BY t, n, r, side)
            AND (NOT is_place OR needed IN ('team', 'country', 'school', 'company'))
        )
    )
), known AS (
    FROM facts UNION SELECT subject, relation, object[:4] FROM facts
    WHERE regexp_full_match(object, '\\d{4}-\\d\\d(-\\d\\d)?')
)
SELECT t, n, r, a.name, a.relation, b.name, if(known.subject IS NULL, 'new', 'known'),
    a.form, b.form
FROM (FROM kept WHERE side = 'subject') a JOIN (FROM kept WHERE side = 'object') b USING (t, n, r)
LEFT JOIN known ON (known.subject, known.relation, known.object) = (a.name, a.relation, b.name)
WHERE a.name <> b.name AND least(a.in_cell, b.in_cell) = 1
ORDER BY ALL
"""


def _with_predictions(tables: Iterable[Table], model: StrPath) -> Iterator[Table]:
    from watchog.model.annotator import Annotator

    annotator = Annotator.load(Path(model))
    if "relations" not in annotator.tasks:
        raise UsageError(f"The model {model} was not trained on relations.")
    return (
        replace(
            annotation.table,
            relations=[Relation(r.subject, r.object, r.relation) for r in annotation.relations],
            evidence=[
                {"method": "model", "confidence": r.confidence} for r in annotation.relations
            ],
            unrelated=[],
        )
        for annotation in annotator.annotate_tables(tables)
    )


_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_DERIVED_FROM = NamedNode("http://www.w3.org/ns/prov#wasDerivedFrom")
_OWN = "urn:watchog:"


def write_facts(facts: Iterable[Fact], path: StrPath, *, overwrite: bool = False) -> Counter[str]:
    """Write a `.tsv` or `.nt` file, and count its facts by status."""
    path, counts = Path(path), Counter[str]()
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
    if suffix not in (".tsv", ".nt"):
        raise UsageError(f"Cannot tell the format for {path}: name it .tsv or .nt, or add .gz.")
    opener = gzip.open if path.suffix == ".gz" else open
    with (
        replacing(path, overwrite=overwrite, private=True) as draft,
        opener(draft, "wt", encoding="utf-8", errors="replace", newline="") as file,
    ):
        if suffix == ".tsv":
            file.write("\t".join(Fact._fields) + "\n")
        for number, fact in enumerate(facts):
            counts[fact.status] += 1
            if suffix == ".tsv":
                file.write("\t".join(map(_tsv_field, fact)) + "\n")
            else:
                file.writelines(f"{triple} .\n" for triple in _rdf(fact, number))
    return counts


def _tsv_field(value: object) -> str:
    text = for_spreadsheet("" if value is None else " ".join(str(value).split()))
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def _rdf(fact: Fact, number: int) -> Iterator[Triple]:
    """The fact, then a reified statement that says where it came from."""
    article_url = Site.of_table(fact.table).article_url
    ends: list[NamedNode | BlankNode] = []
    for name, form in (fact.subject, fact.subject_form), (fact.object, fact.object_form):
        if form == ARTICLE:
            ends.append(NamedNode(article_url(name)))
        elif form == TEXT:
            # An entity with no article is the same entity only within its table.
            ends.append(
                BlankNode("e" + sha256(ascii((fact.table, name)).encode()).hexdigest()[:20])
            )
            yield Triple(ends[-1], _LABEL, _text(name))
    object_ = (
        ends[1]
        if len(ends) > 1
        else Literal(fact.object, datatype=NamedNode(_XSD + fact.object_form))
    )
    predicate = NamedNode(f"{_OWN}relation:{quote(fact.relation, safe='', errors='replace')}")
    yield Triple(ends[0], predicate, object_)
    statement = BlankNode(f"s{number}")
    yield Triple(statement, NamedNode(_RDF + "subject"), ends[0])
    yield Triple(statement, NamedNode(_RDF + "predicate"), predicate)
    yield Triple(statement, NamedNode(_RDF + "object"), object_)
    yield Triple(statement, NamedNode(_OWN + "status"), Literal(fact.status))
    yield Triple(statement, NamedNode(_OWN + "table"), _text(fact.table))
    yield Triple(statement, NamedNode(_OWN + "row"), Literal(fact.row))
    if fact.confidence is not None:
        yield Triple(statement, NamedNode(_OWN + "confidence"), Literal(fact.confidence))
    if fact.page:
        yield Triple(statement, _DERIVED_FROM, NamedNode(article_url(fact.page)))


def _text(text: str) -> Literal:
    return Literal(text.encode(errors="replace").decode())  # RDF holds no lone surrogate.
