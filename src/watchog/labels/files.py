"""Labelled tables: record files, label stores, and CSVs of `file,column,label`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from watchog.errors import WatchogError
from watchog.io import ReadOptions, Source, read_tables
from watchog.io.label_files import label_sheet_rows, labelled_files
from watchog.labels import Corrections, LabelStore, is_label_store
from watchog.labels.answers import answers_in
from watchog.labels.rules import Rules, read_rules
from watchog.model.first_row import settle_first_rows
from watchog.table import Relation, Table


def read_overrides(
    rules: str | Path | None, labels: str | Path | None
) -> tuple[Rules, Corrections]:
    """What `--rules` and `--labels` name, in an annotator's order: a person outranks a rule."""
    return read_rules(rules), read_corrections(labels)


def read_corrections(path: str | Path | None) -> Corrections:
    """What `--labels` names: a label store, or other labelled tables. With no path, nothing."""
    if path is None:
        return Corrections()
    if is_label_store(path):
        return LabelStore(path).read()
    if answers := answers_in(read_labelled(path)):
        return Corrections(answers)
    raise WatchogError(
        f"{path} holds no labels: give a label store, a record file, "
        "or a CSV with the columns file, column and label."
    )


def read_labelled(source: Source) -> Iterator[Table]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from read_labelled(each)
    elif isinstance(source, str | Path) and is_label_store(source):
        yield from LabelStore(source).read().tables()
    else:
        yield from _read_records_and_sheets(source)


def _read_records_and_sheets(source: Source) -> Iterator[Table]:
    for table in read_tables(source, ReadOptions(sample_rows=0)):
        entries = label_sheet_rows(table)
        yield from [table] if entries is None else _labelled_by(entries, table.id)


def _labelled_by(entries: list[dict[str, str]], sheet: str) -> Iterator[Table]:
    """An entry with an `object` labels the relation from its `column` to that one."""
    found: dict[str, list[Table]] = {}
    tables: dict[str, Table] = {}
    for entry in entries:
        if not entry["label"]:
            continue
        table = _table_of(entry, sheet, found)
        table = tables.setdefault(table.id, replace(table, types={}, relations=[]))
        column = _find_column(table, entry["column"], sheet)
        if entry.get("object"):
            object_ = _find_column(table, entry["object"], sheet)
            table.relations.append(Relation(column, object_, entry["label"]))
        else:
            table.types.setdefault(column, []).append(entry["label"])
    yield from tables.values()


def _table_of(entry: dict[str, str], sheet: str, found: dict[str, list[Table]]) -> Table:
    """A file that has gained tables is still named well enough, if only one has the column."""
    name = entry["file"]
    if name not in found:
        path, part = next(labelled_files(name, sheet), (None, ""))
        if path is None:
            raise WatchogError(f"{sheet}: there is no file {name!r}.")
        tables = settle_first_rows(list(read_tables(path)))
        found[name] = [t for t in tables if not part or t.id.endswith(f"#{part}")] or [
            t for t in tables if t.id == str(path) and t.name == part
        ]
    tables = found[name]
    if len(tables) > 1:
        tables = [t for t in tables if entry["column"] in map(str.strip, t.headers or [])]
    if len(tables) != 1:
        raise WatchogError(f"{sheet}: {name} is not one table; name it as `watchog annotate` does.")
    return tables[0]


def _find_column(table: Table, name: str, sheet: str) -> int:
    matches = [i for i, header in enumerate(table.headers or []) if header.strip() == name]
    if len(matches) > 1:
        raise WatchogError(f"{sheet}: {table.id} has several columns {name!r}; use an index.")
    if matches:
        return matches[0]
    if name.isdecimal() and int(name) < len(table.columns):
        return int(name)
    raise WatchogError(f"{sheet}: {table.id} has no column {name!r}.")
