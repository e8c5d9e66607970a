"""The catalogue as three Parquet files, for SQL."""

import csv
import glob
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from watchog.catalogue.entries import Entry, Writer, types_of
from watchog.errors import WatchogError, first_line
from watchog.model.task import Label
from watchog.output import replacing

_KEY = {"table_number": "BIGINT", "table_id": "VARCHAR"}
_VERDICT = {"confidence": "DOUBLE", "by_person": "BOOLEAN"}
PARQUET_FILES = {
    "tables.parquet": _KEY | {"source": "VARCHAR", "n_rows": "BIGINT", "n_columns": "INTEGER"},
    "columns.parquet": _KEY
    | {"position": "INTEGER", "header": "VARCHAR", "type": "VARCHAR", "personal": "BOOLEAN"}
    | _VERDICT,
    "relations.parquet": _KEY
    | {"subject": "INTEGER", "object": "INTEGER", "relation": "VARCHAR"}
    | _VERDICT,
}
_LONGEST_TEXT = 10_000


@contextmanager
def parquet_writer(folder: Path, types: dict[str, Label]) -> Iterator[Writer]:
    """Rows go to CSV files first, from which DuckDB converts them without holding them all."""
    personal = {name for name, label in types.items() if label.personal}
    number = 0

    def write(entry: Entry) -> None:
        nonlocal number
        number += 1
        key = number, entry.id[:_LONGEST_TEXT]
        tables.writerow((*key, entry.source, entry.n_rows, len(entry.columns)))
        for column in entry.columns:
            header = (column["header"] or "")[:_LONGEST_TEXT]
            candidates = column["candidates"] if "types" in column else []
            confidences = {x["label"]: x["confidence"] for x in candidates}
            for name in types_of(column) or [""]:
                verdict = confidences.get(name, column["confidence"]), "by_person" in column
                columns.writerow((*key, column["index"], header, name, name in personal, *verdict))
        relations.writerows(
            (*key, x["subject"], x["object"], x["relation"], x["confidence"], "by_person" in x)
            for x in entry.relations
        )

    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(folder / x, overwrite=True)) for x in PARQUET_FILES]
        with ExitStack() as files:
            tables, columns, relations = (
                csv.writer(
                    files.enter_context(
                        draft.with_suffix(".csv").open(
                            "w", encoding="utf-8", errors="backslashreplace", newline=""
                        )
                    )
                )
                for draft in drafts
            )
            yield write
        _convert(drafts)


def _convert(drafts: list[Path]) -> None:
    import duckdb

    from watchog.io.formats.duck import SETTINGS, quote

    try:
        with duckdb.connect(config=SETTINGS | {"threads": 1}) as connection:
            connection.execute("SET enable_progress_bar = false")
            for draft in drafts:
                rows = quote(glob.escape(str(draft.with_suffix(".csv"))), "'")
                connection.sql(
                    f"""FROM read_csv({rows}, columns = {PARQUET_FILES[draft.name]},
                    auto_detect = false, header = false, escape = '"', new_line = '\\r\\n',
                    hive_partitioning = false, buffer_size = 4_000_000)"""
                ).write_parquet(str(draft), compression="zstd")
    except duckdb.Error as error:
        raise WatchogError(f"Cannot write the Parquet files: {first_line(error)}.") from error
