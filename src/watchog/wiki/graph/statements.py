"""Each graph's dump as statements, cut down to the properties that the rules use.

An entity is a Wikipedia title, or an id such as `#Q42` that a `TITLE` statement may name.
No title holds a `#`, so the two cannot be confused. Most of a dump is of no use here, so each
format first picks the lines that are worth parsing.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
import pyoxigraph

from watchog.errors import Unreadable
from watchog.wiki.dumps import LINE_END
from watchog.wiki.rules import Rules, compiled
from watchog.wiki.titles import Site, normal_title, title_in_url
from watchog.wiki.workers import Parsed

TITLE, TYPE, REDIRECT = "title", "type", "redirect"
type Statement = tuple[str, str, str]

_FREEBASE = "http://rdf.freebase.com/ns/"
_WIKIDATA = "http://www.wikidata.org/entity/"
_NAMESPACES = {
    "dbo:": "http://dbpedia.org/ontology/",
    "fb:": _FREEBASE,
    "wd:": "http://www.wikidata.org/prop/direct/",
}


def parser_for(head: bytes, rules: Rules, site: Site, *, types_only: bool) -> GraphFormat:
    """The format of a file that starts so. With `types_only`, TSV has `entity, type` lines."""
    first = re.sub(rb"\A(?:\s*#.*)*\s*", b"", head)
    format_: type[GraphFormat]
    if re.match(rb"(?:<\S+>|_:\S+)\s+<", first):
        format_ = NTriples
    elif re.match(rb'\[\s*(?:\{|\]|\Z)|\{\s*"', first):
        format_ = WikidataJson
    elif b"`wb_items_per_site`" in first:
        format_ = Sitelinks
    elif re.match(rb"@prefix|@base|PREFIX ", first):
        raise Unreadable("it is Turtle with prefixes; take the N-Triples dump (.nt)")
    elif not first or (b"\t" in first and b"\0" not in first):
        format_ = TypesTsv if types_only else TriplesTsv
    else:
        raise Unreadable("line 1 is none of TSV, N-Triples, Wikidata's JSON and its sitelinks")
    paths = [path for spec in rules.relations.values() for path in spec.paths]
    return format_(
        site,
        tuple(rules.relations),
        tuple(sorted({step.lstrip("^") for path in paths for step in path.split("/")})),
        tuple((name, kind.types) for name, kind in rules.kinds.items()),
    )


@dataclass(frozen=True)
class GraphFormat:
    site: Site
    relations: tuple[str, ...]
    properties: tuple[str, ...]
    kinds: tuple[tuple[str, str], ...]
    """Each kind, with the pattern of the types that imply it."""
    record_end = LINE_END

    def parse(self, chunk: bytes, path: Path, parsed: Parsed) -> None:
        chunk = chunk.removeprefix(b"\xef\xbb\xbf")
        statements: list[Statement] = []
        for number, line in self.lines(chunk, parsed):
            try:
                if line := line.strip():
                    statements += self.statements(line, parsed)
            except ValueError as error:
                parsed.problems.append((parsed.n_lines + number + 1, str(error)))
        if statements:
            text = "\n".join(map("\t".join, statements)) + "\n"
            parsed.triples += text.encode(errors="replace")
        parsed.n_lines += sum(1 for _ in BytesIO(chunk))  # Quicker than `count` on long lines.

    def lines(self, chunk: bytes, parsed: Parsed) -> Iterable[tuple[int, bytes]]:
        """The lines that are worth parsing, numbered from 0."""
        return enumerate(BytesIO(chunk))

    def statements(self, line: bytes, parsed: Parsed) -> Iterable[Statement]:
        raise NotImplementedError

    def typed(self, entity: str, type_: str) -> list[Statement]:
        """The kinds that a type implies. A kind's own name is a type too."""
        if type_ not in self._kinds_of:
            short = type_.replace(_WIKIDATA, "wd:")
            for prefix, namespace in _NAMESPACES.items():
                short = short.replace(namespace, prefix)
            if short.startswith("fb:"):
                short = short.replace("fb:/", "fb:").replace("/", ".")
            self._kinds_of[type_] = [
                name
                for name, pattern in self.kinds
                if short.lower() == name.lower() or (pattern and compiled(pattern).fullmatch(short))
            ]
        return [(entity, TYPE, kind) for kind in self._kinds_of[type_]]

    @cached_property
    def _kinds_of(self) -> dict[str, list[str]]:
        return {}


_NORMAL_TITLE = r"[A-Z0-9][^\s_\udc80-\udcff]{0,40}+(?: [^\s_\udc80-\udcff]{1,29}+){0,7}+"


class TriplesTsv(GraphFormat):
    def lines(self, chunk: bytes, parsed: Parsed) -> Iterator[tuple[int, bytes]]:
        """Most lines are statements already, and are copied in runs."""
        relations = "|".join(map(re.escape, [*self.relations, REDIRECT]))
        runs = rf"((?:{_NORMAL_TITLE}\t(?:{relations})\t{_NORMAL_TITLE}\n)*+)(.*\n?)"
        number = 0
        for run, line in re.findall(runs, chunk.decode(errors="surrogateescape")):
            parsed.triples += run.encode()
            number += run.count("\n")
            yield number, line.encode(errors="surrogateescape")
            number += 1

    def statements(self, line: bytes, parsed: Parsed) -> Iterable[Statement]:
        subject, relation, object_ = _fields(line, 3)
        if relation in self.relations or relation == REDIRECT:
            return ((normal_title(subject), relation, normal_title(object_)),)
        if relation != "relation":  # A header line.
            parsed.left_out[relation[:100]] += 1
        return ()


class TypesTsv(GraphFormat):
    def statements(self, line: bytes, parsed: Parsed) -> Iterable[Statement]:
        entity, type_ = _fields(line, 2)
        return self.typed(normal_title(entity), type_.strip())


def _fields(line: bytes, count: int) -> list[str]:
    fields = line.decode().split("\t")
    if len(fields) != count or "" in fields:
        raise ValueError(f"expected {count} fields between tabs")
    return fields


_ABOUT = "about"
_DATE_TIME = re.compile(r"(-?\d{4,})(?:-01-01|(-\d\d-\d\d))T00:00:00Z")


class NTriples(GraphFormat):
    """DBpedia, Freebase, and Wikidata's "truthy" and full RDF dumps."""

    def lines(self, chunk: bytes, parsed: Parsed) -> Iterator[tuple[int, bytes]]:
        chunk, number, position = LINE_END + chunk, 0, 0
        for match in self._predicates[1].finditer(chunk):
            number += chunk.count(LINE_END, position, position := match.start())
            yield number, match[0]

    def statements(self, line: bytes, parsed: Parsed) -> Iterable[Statement]:
        if line.startswith(b"#"):
            return ()
        try:
            # Lenient, since the dumps hold IRIs with characters that should be escaped.
            [triple] = pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
        except (SyntaxError, ValueError) as error:
            raise ValueError("not a valid N-Triples line") from error
        predicate = self._predicates[0].get(triple.predicate.value)
        value = getattr(triple.object, "value", "")
        if predicate == TYPE:
            return self.typed(self._node(triple.subject), value)
        if predicate == TITLE:
            key = value.removeprefix(f"/wikipedia/{self.site.language}_title/")
            return () if key[:1] == "/" else [(self._node(triple.subject), TITLE, _unescape(key))]
        if predicate == _ABOUT:
            url = getattr(triple.subject, "value", "")
            title = url.removeprefix(self.site.article_url(""))
            return () if title == url else [(self._node(triple.object), TITLE, title_in_url(title))]
        if predicate is None:
            return ()
        return [(self._node(triple.subject), predicate, self._node(triple.object))]

    def _node(self, term: Any) -> str:
        value = " ".join(getattr(term, "value", "")[:2000].split())
        if isinstance(term, pyoxigraph.Literal):
            # Wikidata writes a date whose year alone is known as 1 January.
            date = _DATE_TIME.fullmatch(value)
            return date[1] + (date[2] or "") if date else value.removeprefix("+")
        if value.startswith(_WIKIDATA):
            return "#" + value.removeprefix(_WIKIDATA)
        chapter = "" if self.site.is_english else f"{self.site.language}."
        name = value.removeprefix(f"http://{chapter}dbpedia.org/resource/")
        # DBpedia names its intermediate nodes after an article: Lionel_Messi__3.
        if name != value and "__" not in name:
            return title_in_url(name)
        return "#" + value.removeprefix(_FREEBASE)

    @cached_property
    def _predicates(self) -> tuple[dict[str, str], re.Pattern[bytes]]:
        """The wanted IRIs' names, and a pattern of the lines that have one or are malformed."""
        names = {
            namespace + name.removeprefix(prefix): name
            for name in self.properties
            for prefix, namespace in _NAMESPACES.items()
            if name.startswith(prefix) and ">" not in name
        } | {
            "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": TYPE,
            "http://dbpedia.org/ontology/wikiPageRedirects": REDIRECT,
            "http://schema.org/about": _ABOUT,
            "http://www.wikidata.org/prop/direct/P31": TYPE,
            f"http://rdf.freebase.com/key/wikipedia.{self.site.language}_title": TITLE,
            _FREEBASE + "type.object.key": TITLE,
            _FREEBASE + "type.object.type": TYPE,
        }
        starts = [*_NAMESPACES.values(), ""]
        by_start: dict[str, list[str]] = {}
        for iri in names:
            start = next(start for start in starts if iri.startswith(start))
            by_start.setdefault(start, []).append(re.escape(iri.removeprefix(start)))
        wanted = "|".join(
            f"{re.escape(start)}(?:{'|'.join(ends)})" for start, ends in by_start.items()
        )
        return names, re.compile(rf"\n(?![^>\n]*+>[ \t]+<(?!(?:{wanted})>).*+(?<=\.)).+".encode())


def _unescape(key: str) -> str:
    """Freebase writes a UTF-16 unit as `$` and four hexadecimal digits."""
    units = re.sub(r"\$([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), key)
    return normal_title(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


class Sitelinks(GraphFormat):
    """Wikidata's SQL table `wb_items_per_site`, which names the items of the truthy dump."""

    def lines(self, chunk: bytes, parsed: Parsed) -> Iterable[tuple[int, bytes]]:
        return [(0, chunk)]  # Older dumps have thousands of rows on a line, and newer ones one.

    def statements(self, line: bytes, parsed: Parsed) -> Iterator[Statement]:
        row = rf"\(\d+,(\d+),'{self.site.name}','((?:[^'\\]|\\.)*+)'\)"
        for item, title in re.findall(row, line.decode(errors="replace")):
            yield f"#Q{item}", TITLE, normal_title(re.sub(r"\\(.)", r"\1", title))


class _Entity(msgspec.Struct):
    """Only these fields are parsed. The dumps write an empty object as an empty list."""

    id: str
    sitelinks: dict[str, msgspec.Raw] | list[None] = []
    claims: dict[str, msgspec.Raw] | list[None] = []


class _Snak(msgspec.Struct):
    datavalue: dict[str, Any] = {}


class _Claim(msgspec.Struct):
    mainsnak: _Snak
    rank: str = ""
    qualifiers: dict[str, msgspec.Raw] | list[None] = []


class WikidataJson(GraphFormat):
    def statements(self, line: bytes, parsed: Parsed) -> Iterable[Statement]:
        is_whole = line[:1] == b"{" and line.endswith((b"}", b"},"))
        # Sitelinks come last.
        if line in (b"[", b"]") or (is_whole and line.rfind(b'"%s"' % self.site.name.encode()) < 0):
            return ()
        try:
            return list(self._claims(_decode(line.removesuffix(b","), type=_Entity)))
        except (msgspec.DecodeError, KeyError, TypeError, RecursionError) as error:
            raise ValueError("not one Wikidata entity in JSON") from error

    def _claims(self, entity: _Entity) -> Iterator[Statement]:
        node, sitelinks, claims = f"#{entity.id}", entity.sitelinks, entity.claims
        if not isinstance(sitelinks, dict) or self.site.name not in sitelinks:
            return
        yield node, TITLE, normal_title(_decode(sitelinks[self.site.name])["title"])
        wanted = self._wanted
        for property_, raw in claims.items() if isinstance(claims, dict) else ():
            for claim in _decode(raw, type=list[_Claim]) if property_ in wanted else ():
                value = _snak_value(claim.mainsnak)
                if not value or claim.rank == "deprecated":
                    continue
                if property_ == "P31":
                    yield from self.typed(node, "wd:" + value.removeprefix("#"))
                for name, qualifier in wanted[property_]:
                    if not qualifier:
                        yield node, name, value
                    elif isinstance(claim.qualifiers, dict) and qualifier in claim.qualifiers:
                        for snak in _decode(claim.qualifiers[qualifier], type=list[_Snak]):
                            yield value, name, _snak_value(snak)

    @cached_property
    def _wanted(self) -> dict[str, list[tuple[str, str]]]:
        """wd:P161>P453 leads from the value of a P161 statement to its P453 qualifier."""
        wanted: dict[str, list[tuple[str, str]]] = {"P31": []}
        for name in self.properties:
            if name.startswith("wd:"):
                property_, _, qualifier = name.removeprefix("wd:").partition(">")
                wanted.setdefault(property_, []).append((name, qualifier))
        return wanted


_decode = msgspec.json.decode


def _snak_value(snak: _Snak) -> str:
    match snak.datavalue.get("value"):
        case {"numeric-id": int(number)}:
            return f"#Q{number}"
        case {"amount": str(amount)}:
            return normal_title(amount.lstrip("+"))
        case {"time": str(time), "precision": int(precision)} if precision >= 9:
            # Precision 9 is a year, 10 a month and 11 a day.
            year, month, day = normal_title(time).partition("T")[0].lstrip("+").rsplit("-", 2)
            return "-".join([f"{int(year):04}", month, day][: precision - 8])
    return ""
