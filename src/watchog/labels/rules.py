"""The user's own rules: a TOML file that gives some columns a type or a verdict."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import re2

from watchog.annotation import Annotation, ColumnAnnotation, Privacy, Verdict
from watchog.cells import Patterns, encoded
from watchog.errors import UsageError
from watchog.model.task import Label
from watchog.privacy import CATEGORIES
from watchog.table import OTHER, Table, present_values

_RULE_START = re.compile(r"""\s*(\[\[\s*["']?rule["']?\s*\]\]|rule\s*=)""")
_CONDITIONS = ("table", "header", "pattern", "values", "contains")
_MOST_BYTES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Rule:
    """The fields are the keys of a `[[rule]]`. Every condition that it has must hold."""

    name: str
    table: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    pattern: str = ""
    values: tuple[str, ...] = ()
    share: float = 0.8
    """Of a column's values, how many must fit `pattern` or `values`."""
    contains: str = ""
    type: str = ""
    verdict: Verdict | None = None
    categories: tuple[str, ...] = ()
    ignore: bool = False

    def is_about(self, table: Table) -> bool:
        """By its name, its id, or the end of its id."""
        ends = tuple(start + x for x in self.table for start in ("", "*[/\\#]"))
        return not ends or _fits(table.name, self.table) or _fits(table.id, ends)

    def matches(self, header: str | None, cells: list[str]) -> bool:
        if self.header and not (header and _fits(header.strip(), self.header)):
            return False
        if not (self.pattern or self.values or self.contains):
            return True
        values = present_values(cells)
        return (
            (not self.values or self._most(values, lambda x: x.casefold() in _folded(self.values)))
            and (not self.pattern or self._most(values, _test(self.pattern, whole=True)))
            and (not self.contains or any(map(_test(self.contains, whole=False), set(values))))
        )

    def _most(self, values: list[str], test: Callable[[str], bool]) -> bool:
        n_failed = 0
        for value in values:
            n_failed += not test(value)
            if (len(values) - n_failed) / len(values) < self.share:
                return False
        return bool(values)

    def apply(self, column: ColumnAnnotation) -> ColumnAnnotation:
        if self.type:
            column = column.with_type(None if self.type == OTHER else self.type)
        privacy = Privacy()
        if self.ignore:
            privacy = Privacy("no", [], [f"The rule '{self.name}' ignores it."])
        elif self.verdict:
            reason = f"The rule '{self.name}' says so."
            privacy = Privacy(self.verdict, list(self.categories), [reason])
        return replace(column, privacy=privacy, rule=self.name)


@dataclass(frozen=True)
class Rules:
    """A file's rules. Each column takes the first that matches it."""

    rules: tuple[Rule, ...] = ()

    @property
    def new_types(self) -> list[Label]:
        return [Label(rule.type) for rule in self.rules if rule.type not in ("", OTHER)]

    def apply(self, annotation: Annotation) -> Annotation:
        table = annotation.table
        if not (rules := [rule for rule in self.rules if rule.is_about(table)]):
            return annotation

        def ruled(column: ColumnAnnotation) -> ColumnAnnotation:
            cells = table.columns[column.index]
            return next((x.apply(column) for x in rules if x.matches(column.header, cells)), column)

        return replace(annotation, columns=list(map(ruled, annotation.columns)))


def _fits(name: str, patterns: tuple[str, ...]) -> bool:
    """`[]` is itself, as in the header `items[].sku`."""
    return any(fnmatchcase(name.casefold(), x.casefold().replace("[]", "[[]]")) for x in patterns)


@cache
def _folded(values: tuple[str, ...]) -> frozenset[str]:
    return frozenset(value.strip().casefold() for value in values)


@cache
def _test(pattern: str, *, whole: bool) -> Callable[[str], bool]:
    """RE2 takes time in proportion to the text, whatever the pattern."""
    patterns = Patterns([(pattern, pattern)], whole=whole)
    return lambda value: bool(patterns.matching(encoded(value)))


def read_rules(path: str | Path | None) -> Rules:
    """The rules in a TOML file, to pass in `overrides`. With no path, none."""
    if path is None:
        return Rules()
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise UsageError(f"{path} is too large for a file of rules.")
        document = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read the rules in {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"Cannot read the rules in {path}: it is not UTF-8 text.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: {error.msg.rstrip('.')}.") from None

    lines = text.split("\n")
    entries = document.pop("rule", [])
    if document or not (isinstance(entries, list) and all(isinstance(x, dict) for x in entries)):
        line = _line_of(next(iter(document), "rule"), lines, 1)
        raise UsageError(f"{path}, line {line}: each rule must start with [[rule]].")
    starts = [number for number, line in enumerate(lines, 1) if _RULE_START.match(line)] or [1]
    rules = []
    for index, entry in enumerate(entries):
        start = starts[min(index, len(starts) - 1)]
        for key, problem in _problems(entry):
            raise UsageError(f"{path}, line {_line_of(key, lines, start)}: {problem}.")
        lists = {key: _as_texts(entry[key]) for key in entry.keys() & _LISTS}
        rules.append(Rule(**{"name": f"{Path(path).name}, line {start}"} | entry | lists))
    return Rules(tuple(rules))


_LISTS = {"table", "header", "values", "categories"}
_KEYS = list(Rule.__dataclass_fields__)


def _as_texts(value: Any) -> tuple[str, ...]:
    """One text or several, or nothing for anything else. Whole numbers count as text."""
    items = value if isinstance(value, list) else [value]
    return tuple(map(str, items)) if all(type(x) in (str, int) and x != "" for x in items) else ()


def _problems(entry: dict[str, Any]) -> Iterator[tuple[str | None, str]]:
    """What is wrong with a rule, each with the key that it is wrong in."""
    for key, value in entry.items():
        if key not in _KEYS:
            guess = "".join(f" (did you mean {x}?)" for x in get_close_matches(key, _KEYS, 1))
            yield key, f"a rule has no key {key}{guess}"
        elif problem := _problem_with(key, value):
            yield key, f"{key} {problem}"
    if not entry.keys() & _CONDITIONS:
        yield None, f"a rule needs one of {', '.join(_CONDITIONS)} to match on"
    if not entry.keys() & {"type", "verdict", "ignore"}:
        yield None, "a rule must set a type, a verdict, or ignore"
    if entry.keys() >= {"verdict", "ignore"}:
        yield "ignore", "a rule cannot both ignore a column and give it a verdict"
    if "categories" in entry and entry.get("verdict") not in ("yes", "possible"):
        yield "categories", "categories need a verdict of yes or possible"
    if "share" in entry and not entry.keys() & {"pattern", "values"}:
        yield "share", "share needs a pattern or values"


def _problem_with(key: str, value: Any) -> str | None:
    match key:
        case "ignore" if value is not True:
            return "must be true, or left out"
        case "share" if type(value) not in (int, float) or not 0 < value <= 1:
            return "must be above 0 and at most 1"
        case "verdict" if value not in ("yes", "possible", "no"):
            return 'must be "yes", "possible" or "no"'
        case _ if key in _LISTS and not _as_texts(value):
            return "must be a text, or a list of texts"
        case "categories" if not set(_as_texts(value)) <= set(CATEGORIES):
            return f"must be among {', '.join(CATEGORIES)}"
        case "name" | "type" | "pattern" | "contains" if not (isinstance(value, str) and value):
            return "must be a text"
        case "pattern" | "contains":
            options = re2.Options()
            options.log_errors = False
            try:
                re2.compile(value, options)
                _test(value, whole=key == "pattern")
            except re2.error as error:
                cause = error.args[0]
                cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
                return f"is no regular expression that RE2 takes ({cause})"
    return None


def _line_of(key: str | None, lines: list[str], start: int) -> int:
    """The first line from `start` on that sets a key, or else `start`."""
    sets_key = re.compile(rf"""[\s\[]*["']?{re.escape(key or "")}["']?\s*[=.\]]""").match
    return next((n for n in range(start, len(lines) + 1) if key and sets_key(lines[n - 1])), start)
