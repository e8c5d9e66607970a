"""Writing facts as TSV, or as N-Triples with their provenance."""

import gzip
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from watchog.errors import UsageError
from watchog.output import replacing
from watchog.report.plain import for_spreadsheet
from watchog.wiki.streams import StrPath, format_suffix
from watchog.wiki.titles import article_url
from watchog.wiki.triples import ARTICLE, TEXT, Fact

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_DERIVED_FROM = NamedNode("http://www.w3.org/ns/prov#wasDerivedFrom")
_OWN = "urn:watchog:"


def write_facts(facts: Iterable[Fact], path: StrPath, *, overwrite: bool = False) -> Counter[str]:
    """Write a `.tsv` or `.nt` file, and count its facts by status."""
    path, counts = Path(path), Counter[str]()
    suffix = format_suffix(path)
    if suffix not in (".tsv", ".nt") or path.suffix == ".bz2":
        raise UsageError(f"Cannot tell the format for {path}: name it .tsv or .nt, or add .gz.")
    opener = gzip.open if path.suffix == ".gz" else open
    with (
        replacing(path, overwrite=overwrite) as draft,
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
