"""Graph dumps as one stream of statements, cut down to the properties that the rules use.

An entity is a Wikipedia title, or an id such as `#Q42` that a `TITLE` statement may name.
No title holds a `#`, so the two cannot be confused.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from logging import getLogger
from pathlib import Path
from typing import Any

import pyoxigraph

from watchog.errors import OnError, UsageError
from watchog.wiki.rules import Rules
from watchog.wiki.streams import format_suffix, numbered_lines, report
from watchog.wiki.titles import normal_title, title_in_url

logger = getLogger(__name__)

TITLE, TYPE, REDIRECT = "title", "type", "redirect"
Statement = tuple[str, str, str]

_DBPEDIA = "http://dbpedia.org/resource/"
_FREEBASE = "http://rdf.freebase.com/ns/"
_NAMESPACES = {"dbo:": "http://dbpedia.org/ontology/", "fb:": _FREEBASE}
_FREEBASE_TITLE_KEY = "/wikipedia/en_title/"
_OWN_PREDICATES = {
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": TYPE,
    "http://dbpedia.org/ontology/wikiPageRedirects": REDIRECT,
    "http://rdf.freebase.com/key/wikipedia.en_title": TITLE,
    _FREEBASE + "type.object.key": TITLE,
    _FREEBASE + "type.object.type": TYPE,
}


def read_statements(
    path: Path, rules: Rules, on_error: OnError, *, types_only: bool = False
) -> Iterator[Statement]:
    """The statements of one file. With `types_only`, a TSV file has `entity, type` lines."""
    properties = {
        step.lstrip("^")
        for spec in rules.relations.values()
        for steps in spec.paths
        for step in steps.split("/")
    }
    unknown: Counter[str] = Counter()
    parse: Callable[[bytes], Iterable[Statement]]
    match format_suffix(path):
        case ".tsv" | ".txt":
            parse = _parse_type if types_only else _triple_parser(rules, unknown)
        case ".nt" | ".ttl":
            parse = _ntriples_parser(properties)
        case ".json" | ".jsonl" | ".ndjson":
            parse = _wikidata_parser(properties)
        case _:
            raise UsageError(f"Cannot tell the format of {path}: name it .tsv, .nt or .json.")
    for number, line in numbered_lines(path, on_error):
        try:
            yield from parse(line)
        except (ValueError, RecursionError) as error:
            report(f"{path}, line {number}: {error}", on_error)
    del unknown["relation"]  # A header line.
    if unknown:
        names = ", ".join(repr(name) for name, _ in unknown.most_common(3))
        logger.warning(
            "%s: left out %d triples of unknown relations (%s).", path, unknown.total(), names
        )


def _fields(line: bytes, count: int) -> list[str]:
    fields = line.decode().split("\t")
    if len(fields) != count or "" in fields:
        raise ValueError(f"expected {count} fields between tabs")
    return fields


def _parse_type(line: bytes) -> Iterable[Statement]:
    entity, type_ = _fields(line, 2)
    return [(normal_title(entity), TYPE, _short_type(type_.strip()))]


def _triple_parser(rules: Rules, unknown: Counter[str]) -> Callable[[bytes], Iterable[Statement]]:
    known = {*rules.relations, REDIRECT}

    def parse(line: bytes) -> Iterable[Statement]:
        subject, relation, object_ = _fields(line, 3)
        if relation not in known:
            unknown[relation] += 1
            return ()
        return [(normal_title(subject), relation, normal_title(object_))]

    return parse


def _ntriples_parser(properties: set[str]) -> Callable[[bytes], Iterable[Statement]]:
    iris = _OWN_PREDICATES | {
        namespace + name.removeprefix(prefix): name
        for name in properties
        for prefix, namespace in _NAMESPACES.items()
        if name.startswith(prefix)
    }
    wanted = {f"<{iri}>".encode(): name for iri, name in iris.items()}

    def parse(line: bytes) -> Iterator[Statement]:
        if line.startswith(b"#"):
            return
        # Most of a dump is of no use here, so a line of the right shape is skipped unparsed.
        parts = line.split(None, 2)
        predicate = wanted.get(parts[1]) if len(parts) == 3 else None
        if predicate is None and len(parts) == 3 and parts[1][:1] + line[-1:] == b"<.":
            return
        try:
            # Lenient, since both dumps hold IRIs with characters that should be escaped.
            [triple] = pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
        except (SyntaxError, ValueError) as error:
            raise ValueError("not a valid N-Triples line") from error
        subject = _node(triple.subject)
        if predicate == TITLE:
            key = _node(triple.object)
            if not key.startswith("/") or key.startswith(_FREEBASE_TITLE_KEY):
                yield subject, TITLE, _unescape_key(key.removeprefix(_FREEBASE_TITLE_KEY))
        elif predicate == TYPE:
            yield subject, TYPE, _short_type(getattr(triple.object, "value", ""))
        elif predicate:
            yield subject, predicate, _node(triple.object)

    return parse


def _node(term: Any) -> str:
    value = " ".join(getattr(term, "value", "")[:2000].split())
    if isinstance(term, pyoxigraph.Literal):
        return value
    # DBpedia names its intermediate nodes after an article: Lionel_Messi__3.
    if value.startswith(_DBPEDIA) and "__" not in value:
        return title_in_url(value.removeprefix(_DBPEDIA))
    return "#" + value.removeprefix(_FREEBASE)


def _unescape_key(key: str) -> str:
    """Freebase writes a UTF-16 unit as `$` and four hexadecimal digits."""
    units = re.sub(r"\$([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), key)
    return normal_title(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _short_type(type_: str) -> str:
    for prefix, namespace in _NAMESPACES.items():
        type_ = type_.replace(namespace, prefix)
    return type_.replace("fb:/", "fb:").replace("/", ".") if type_.startswith("fb:") else type_


def _wikidata_parser(properties: set[str]) -> Callable[[bytes], Iterable[Statement]]:
    # wd:P161>P453 leads from the value of a P161 statement to its P453 qualifier.
    wanted = [
        (name, *name.removeprefix("wd:").partition(">")[::2])
        for name in sorted(properties | {"wd:P31"})
        if name.startswith("wd:")
    ]

    def statements(entity: dict[str, Any]) -> Iterator[Statement]:
        node = "#" + entity["id"]
        # The dumps write an empty object as an empty list.
        if not (article := (entity.get("sitelinks") or {}).get("enwiki")):
            return
        yield node, TITLE, normal_title(article["title"])
        claims = entity.get("claims") or {}
        for name, property_, qualifier in wanted:
            for claim in claims.get(property_, ()):
                value = _snak_value(claim["mainsnak"])
                if not value or claim.get("rank") == "deprecated":
                    continue
                if qualifier:
                    for snak in (claim.get("qualifiers") or {}).get(qualifier, ()):
                        yield value, name, _snak_value(snak)
                elif property_ == "P31":
                    yield node, TYPE, "wd:" + value.removeprefix("#")
                else:
                    yield node, name, value

    def parse(line: bytes) -> Iterable[Statement]:
        if line in (b"[", b"]"):
            return ()
        try:
            return list(statements(json.loads(line.removesuffix(b","))))
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
            raise ValueError("not one Wikidata entity in JSON") from error

    return parse


def _snak_value(snak: dict[str, Any]) -> str:
    match snak.get("datavalue", {}).get("value"):
        case {"numeric-id": int(number)}:
            return f"#Q{number}"
        case {"amount": str(amount)}:
            return amount.lstrip("+")
        case {"time": str(time), "precision": int(precision)} if precision >= 9:
            # Precision 9 is a year, 10 a month and 11 a day.
            year, month, day = time.partition("T")[0].lstrip("+").rsplit("-", 2)
            return "-".join([f"{int(year):04}", month, day][: precision - 8])
    return ""
