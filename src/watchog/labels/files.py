"""Labelled tables: record files, label stores, and CSVs of `file,column,label`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from watchog.errors import WatchogError
from watchog.io import ReadOptions, read_tables
from watchog.labels import Corrections, LabelStore, is_label_store
from watchog.labels.answers import answers_in
from watchog.table import Relation, Table

_REQUIRED = {"file", "column", "label"}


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


def read_labelled(source: object) -> Iterator[Table]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from read_labelled(each)
    elif isinstance(source, str | Path) and is_label_store(source):
        yield from LabelStore(source).read().tables()
    else:
        yield from _read_records_and_sheets(source)


def _read_records_and_sheets(source: object) -> Iterator[Table]:
    for table in read_tables(source, ReadOptions(sample_rows=0)):
        names = [header.strip().lower() for header in table.headers or []]
        if set(names) >= _REQUIRED and not (table.types or table.relations):
            rows = zip(*table.columns, strict=False)
            entries = [dict(zip(names, map(str.strip, row), strict=True)) for row in rows]
            yield from _labelled_by(entries, table.id)
        else:
            yield table


def _labelled_by(entries: list[dict[str, str]], sheet: str) -> Iterator[Table]:
    """An entry with an `object` labels the relation from its `column` to that one."""
    tables: dict[str, Table] = {}
    for entry in entries:
        if not entry["label"]:
            continue
        if entry["file"] not in tables:
            tables[entry["file"]] = replace(_open(entry["file"], sheet), types={}, relations=[])
        table = tables[entry["file"]]
        column = _find_column(table, entry["column"], sheet)
        if entry.get("object"):
            object_ = _find_column(table, entry["object"], sheet)
            table.relations.append(Relation(column, object_, entry["label"]))
        else:
            table.types.setdefault(column, []).append(entry["label"])
    yield from tables.values()


def _open(name: str, sheet: str) -> Table:
    """`name` is a path, from the label file's folder or the working one, and maybe a `#part`."""
    for path, part in ((name, ""), name.rpartition("#")[::2]):
        for candidate in (Path(sheet).parent / path, Path(path)):
            if candidate.is_file():
                found = [t for t in read_tables(candidate) if not part or t.id.endswith(f"#{part}")]
                if len(found) != 1:
                    raise WatchogError(
                        f"{sheet}: {name} is not one table; name it as `watchog annotate` does."
                    )
                return found[0]
    raise WatchogError(f"{sheet}: there is no file {name!r}.")


def _find_column(table: Table, name: str, sheet: str) -> int:
    matches = [i for i, header in enumerate(table.headers or []) if header.strip() == name]
    if len(matches) > 1:
        raise WatchogError(f"{sheet}: {table.id} has several columns {name!r}; use an index.")
    if matches:
        return matches[0]
    if name.isdecimal() and int(name) < len(table.columns):
        return int(name)
    raise WatchogError(f"{sheet}: {table.id} has no column {name!r}.")
