"""The catalogue as four Parquet files, for SQL."""

import csv
import glob
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from watchog.catalogue.entries import Entry, Join, Writer, is_personal, types_of
from watchog.errors import WatchogError, first_line
from watchog.output import replacing

_KEY = "table_number BIGINT, table_id VARCHAR"
_ANSWER = "confidence DOUBLE, by_person BOOLEAN"
_JOIN_END = (
    "{0}_table_number BIGINT, {0}_table_id VARCHAR, {0}_position INTEGER, {0}_header VARCHAR"
)
PARQUET_FILES = {
    "tables.parquet": f"{_KEY}, source VARCHAR, n_rows BIGINT, n_columns INTEGER",
    "columns.parquet": f"{_KEY}, position INTEGER, header VARCHAR, type VARCHAR, personal BOOLEAN, "
    f"{_ANSWER}, broader VARCHAR[], data_type VARCHAR, format VARCHAR, privacy VARCHAR, "
    "categories VARCHAR[]",
    "relations.parquet": f"{_KEY}, subject INTEGER, object INTEGER, relation VARCHAR, {_ANSWER}",
    "joins.parquet": f"join_number BIGINT, {_JOIN_END.format('from')}, {_JOIN_END.format('to')}, "
    f"declared BOOLEAN, {_ANSWER}",
}
_LONGEST_TEXT = 10_000


@contextmanager
def parquet_writer(folder: Path, joins: Iterable[Join]) -> Iterator[Writer]:
    """Rows go to CSV files first, from which DuckDB converts them without holding them all."""
    number = 0

    def write(entry: Entry) -> None:
        nonlocal number
        number += 1
        key = number, entry.id[:_LONGEST_TEXT]
        tables.writerow((*key, entry.source, entry.n_rows, len(entry.columns)))
        for column in entry.columns:
            place = *key, column["index"], (column["header"] or "")[:_LONGEST_TEXT]
            candidates = column["candidates"] if "types" in column else ()
            confidences = {x["label"]: x["confidence"] for x in candidates}
            verdict, categories = column["privacy"]["verdict"], column["privacy"]["categories"]
            for name in types_of(column) or [""]:
                answer = confidences.get(name, column["confidence"]), "by_person" in column
                broader = _list(*column["broader"]) if name == column["type"] else "[]"
                rest = broader, column["data_type"], column["format"], verdict, _list(*categories)
                columns.writerow((*place, name, is_personal(column), *answer, *rest))
        relations.writerows(
            (*key, x["subject"], x["object"], x["relation"], x["confidence"], "by_person" in x)
            for x in entry.relations
        )

    with ExitStack() as stack:
        *drafts, last = (
            stack.enter_context(replacing(folder / x, overwrite=True)) for x in PARQUET_FILES
        )
        with ExitStack() as files:
            tables, columns, relations = (files.enter_context(_rows(x)) for x in drafts)
            yield write
        with ThreadPoolExecutor(1) as thread:
            converted = thread.submit(_convert, drafts)
            with _rows(last) as rows:
                rows.writerows(
                    [x[:_LONGEST_TEXT] if isinstance(x, str) else x for x in join] for join in joins
                )
            converted.result()
        _convert([last])


@contextmanager
def _rows(draft: Path) -> Iterator[Any]:
    path = draft.with_suffix(".csv")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield csv.writer(file)


@lru_cache(1024)
def _list(*names: str) -> str:
    return json.dumps(names, ensure_ascii=False)


def _convert(drafts: list[Path]) -> None:
    import duckdb

    from watchog.io.formats.duck import SETTINGS, quote

    try:
        with duckdb.connect(config=SETTINGS | {"threads": 1}) as connection:
            connection.execute("SET enable_progress_bar = false")
            for draft in drafts:
                rows = quote(glob.escape(str(draft.with_suffix(".csv"))), "'")
                columns = dict(map(str.split, PARQUET_FILES[draft.name].split(",")))
                connection.sql(
                    f"""FROM read_csv({rows}, columns = {columns},
                    auto_detect = false, header = false, escape = '"', new_line = '\\r\\n',
                    hive_partitioning = false, buffer_size = 4_000_000)"""
                ).write_parquet(str(draft), compression="zstd")
    except duckdb.Error as error:
        raise WatchogError(f"Cannot write the Parquet files: {first_line(error)}.") from error
