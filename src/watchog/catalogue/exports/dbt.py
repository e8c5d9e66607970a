"""A `sources.yml` for dbt 1.10.5 and later, with a source for each schema or folder."""

import re
from collections import Counter
from itertools import count
from typing import Any, NamedTuple, TextIO

from watchog.catalogue.entries import Catalogue, Column, Entry, Join
from watchog.catalogue.exports.common import (
    database_of,
    description_of,
    facts_of,
    joins_by_column,
    tags_of,
)

_IS_PLAIN = re.compile(r"[a-z_][a-z0-9_]*").fullmatch
# dbt pastes a tested column's name into Jinja and SQL as it is.
_IS_TESTABLE = re.compile(r"[^{}\"'`\\\x00-\x1f]+").fullmatch


class _Source(NamedTuple):
    place: str
    database: str | None
    schema: str


def write_dbt(catalogue: Catalogue, file: TextIO) -> None:
    sources: dict[_Source, dict[str, Any]] = {}
    taken: set[tuple[str, str]] = set()
    names = []
    for entry in catalogue.tables():
        source = _source_of(entry)
        if source not in sources:
            described = {"database": source.database, "schema": source.schema}
            name = _new_name(source.schema, "", taken)
            sources[source] = {"name": name, **_escaped(_present(described))}
        name = sources[source]["name"]
        names.append((name, _new_name(entry.short_name, name, taken)))

    joins, n_parts = joins_by_column(catalogue), Counter(x.join_number for x in catalogue.joins)
    tables: dict[_Source, list[str]] = {source: [] for source in sources}
    for number, entry in enumerate(catalogue.tables(), 1):
        columns: dict[str, Any] = {}
        for position, column in enumerate(entry.columns):
            tests = [
                _test(join, names[join.to_table_number - 1], entry)
                for join in joins.get((number, position), [])
                if join.to_table_number
                and n_parts[join.join_number] == 1
                and all(_IS_TESTABLE(x or "") for x in (join.from_header, join.to_header))
            ]
            if header := column["header"]:
                columns.setdefault(header, _column(column, entry, catalogue, tests))
        table = {
            "name": names[number - 1][1],
            "identifier": entry.short_name,
            "quoting": {"identifier": True} if _needs_quotes(entry.short_name, entry) else None,
            "config": {"meta": {"watchog": {"table_id": entry.id}}},
            "columns": list(columns.values()),
        }
        # One at a time, since a whole catalogue as YAML nodes takes many times its text's memory.
        text = _source_yaml({"tables": [_escaped(_present(table))]})
        tables[_source_of(entry)].append(text.removeprefix("- tables:\n"))
    file.write("version: 2\nsources:\n" if sources else "version: 2\nsources: []\n")
    for source, described in sources.items():
        file.writelines([_source_yaml(described), "  tables:\n", *tables[source]])


def _source_yaml(source: dict[str, Any]) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump([source], Dumper=dumper, sort_keys=False, allow_unicode=True))


def _source_of(entry: Entry) -> _Source:
    container = entry.id.partition("#")[0]
    if database := database_of(entry):
        # MySQL has no databases above its schemas, and a file is opened under any name.
        has_name = database.kind not in ("", "mysql", "mariadb")
        return _Source(container, database.name * has_name or None, entry.schema or database.name)
    *folders, _ = re.split(r"[/\\]", container)
    return _Source("/".join(folders), None, "".join(folders[-1:]).strip(".") or "files")


def _new_name(wanted: str, within: str, taken: set[tuple[str, str]]) -> str:
    stem = re.sub(r"\W+", "_", wanted.lower()).strip("_") or "unnamed"
    names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
    taken.add((within, name := next(x for x in names if (within, x) not in taken)))
    return name


def _column(column: Column, entry: Entry, catalogue: Catalogue, tests: list[Any]) -> dict[str, Any]:
    written = entry.comment(column["index"])
    return _present(
        {
            "name": column["header"],
            "quote": _needs_quotes(column["header"], entry),
            "data_type": entry.declared_type(column["index"]),
            "description": written or description_of(column, catalogue),
            "config": _present({"meta": {"watchog": facts_of(column)}, "tags": tags_of(column)}),
            "data_tests": tests,
        }
    )


def _test(join: Join, target: tuple[str, str], entry: Entry) -> dict[str, Any]:
    """A join that nobody has vouched for only warns."""
    field, database = join.to_header or "", database_of(entry)
    mark = "`" if database and database.kind in ("mysql", "mariadb") else '"'
    arguments = {
        "to": f"source{target!r}",
        "field": f"{mark}{field}{mark}" if _needs_quotes(field, entry) else field,
    }
    config = None if join.declared or join.by_person else {"severity": "warn"}
    return {"relationships": _present({"arguments": arguments, "config": config})}


def _needs_quotes(name: str, entry: Entry) -> bool:
    """What loads a file may change the case of its names. A database's names are exact."""
    return not _IS_PLAIN(name.lower() if entry.schema is None else name)


def _present(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}


def _escaped(value: Any) -> Any:
    """dbt renders every text as a Jinja template."""
    match value:
        case str():
            text = value.encode(errors="backslashreplace").decode()
            return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
        case list():
            return list(map(_escaped, value))
        case dict():
            return {name: _escaped(each) for name, each in value.items()}
    return value
