"""Parquet files."""

import glob
import json
import os
from bisect import bisect_right
from collections.abc import Buffer, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from typing import Any

import duckdb

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.formats.duck import Relation, connect, quote, shared_cursor
from watchog.io.input_file import InputFile, RangeReader, stem_of
from watchog.io.sampling import ENOUGH_VALUES, spread
from watchog.table import Table

_DECODED_BYTES = 250 * limits.MB
_FEWEST_GROUPS = 8
_FETCHED_BYTES = 24 * limits.MB
_PAGE_BYTES = limits.MB
_LEAST_BYTES = 65_536
_ROWS_A_GROUP = 100
_BYTES_A_ROW = 12_000
_REQUESTS = 16
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"


def read_parquet(file: InputFile) -> Table:
    try:
        ranges = _Ranges(file) if file.filesystem and file.is_large else None
        with _opened(file, ranges) as (connection, path):
            return _read(file, ranges, connection, quote(path, "'"))
    except duckdb.OutOfMemoryException as error:
        raise Unreadable("there is not enough memory for it") from error
    except (duckdb.Error, UnicodeError) as error:
        # DuckDB's own message may quote a cell.
        raise Unreadable("it is a damaged Parquet file") from error


def spark_comments(schema: str | bytes) -> dict[str, str]:
    """Each column's comment, in a schema as Spark and Delta Lake write it."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        fields = json.loads(schema)["fields"]
        return {field["name"]: str(field["metadata"].get("comment", "")) for field in fields}
    return {}


def _read(
    file: InputFile, ranges: _Ranges | None, connection: duckdb.DuckDBPyConnection, path: str
) -> Table:
    groups = connection.execute(
        f"SELECT row_group_num_rows FROM parquet_metadata({path}) WHERE column_id = 0"
    ).fetchall()
    schemas = connection.execute(
        f"SELECT value FROM parquet_kv_metadata({path}) WHERE key = '{_SPARK_SCHEMA}'"
    ).fetchall()
    starts, size = [0, *accumulate(n_rows for (n_rows,) in groups)], file.options.sample_rows
    sql = f"read_parquet({path}, hive_partitioning = false)"
    relation = Relation(connection, sql, "file_row_number")
    comments = spark_comments(schemas[0][0]) if schemas else {}
    described = [comments.get(header, "") for header in relation.headers]
    table = Table(
        file.id, [], name=stem_of(file.id), comments=described if any(described) else None
    )
    if not (file.is_costly and file.is_large and size < starts[-1]):
        return relation.sample(table, starts[-1], _positions(starts, file.size, size))
    # A group's first rows cost a page of each column, and any others the pages before them too.
    cost = min(file.size // len(groups), _PAGE_BYTES * len(relation.headers))
    # Of a data set's part only a few rows are wanted, which one group gives.
    most = min(_FEWEST_GROUPS, -(-size // _ROWS_A_GROUP))
    chosen = spread(len(groups), min(max(_FETCHED_BYTES // cost, 2), most))
    if ranges:
        ranges.prefetch(_first_pages(connection, path, chosen, size))
    share, rows = max(-(-size // len(chosen)), ENOUGH_VALUES), dict[int, list[Any]]()
    for group in chosen:
        rows |= relation.fetch(f"n >= {starts[group]} AND n < {starts[group + 1]} LIMIT {share}")
    relation.add_lone_values(rows)
    return relation.fill(replace(table, sampled=True, source_rows=starts[-1]), rows, size)


def _first_pages(
    connection: duckdb.DuckDBPyConnection, path: str, groups: list[int], size: int
) -> list[range]:
    """Each column's dictionary in these groups, and a share of a budget for what follows it."""
    chunks = connection.execute(
        f"""SELECT coalesce(nullif(dictionary_page_offset, 0), data_page_offset), data_page_offset,
        total_compressed_size FROM parquet_metadata({path}) WHERE row_group_id IN {groups}"""
    ).fetchall()
    budget = min(size * _BYTES_A_ROW, _FETCHED_BYTES)
    share = min(max(budget // len(chunks), _LEAST_BYTES), _PAGE_BYTES)
    spans = (range(start, min(start + length, data + share)) for start, data, length in chunks)
    return [span for span in spans if span]


def _positions(starts: list[int], n_bytes: int, size: int) -> list[int]:
    """Rows to read. One row costs its whole group, so in a large file they come from a few."""
    n_groups = len(starts) - 1
    n_chosen = max(_FEWEST_GROUPS, n_groups * _DECODED_BYTES // n_bytes)
    if n_chosen >= n_groups or not 0 < size < starts[-1]:
        return spread(starts[-1], size)
    groups = spread(n_groups, min(n_chosen, size))
    share = -(-size // len(groups))
    return [starts[g] + row for g in groups for row in spread(starts[g + 1] - starts[g], share)]


class _Ranges:
    """A remote file's bytes. DuckDB asks for one page at a time, so these are fetched ahead."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._held: list[tuple[int, bytes]] = []
        self._last = 0, b""
        self.prefetch([range(max(file.size - _LEAST_BYTES, 0), file.size)])

    def prefetch(self, spans: list[range]) -> None:
        with ThreadPoolExecutor(_REQUESTS) as threads:
            self._held += threads.map(lambda x: (x.start, self._file.read(x.start, len(x))), spans)
        self._held.sort()

    def read(self, start: int, length: int) -> bytes:
        """The bytes from `start`, which are fewer than `length` where a block ends."""
        place = bisect_right(self._held, start, key=lambda block: block[0])
        for first, block in *self._held[place - 1 : place], self._last:
            if first <= start < first + len(block):
                return block[start - first : start - first + length]
        self._last = start, self._file.read(start, max(length, _LEAST_BYTES))
        return self._last[1][:length]


class _Reader(RangeReader):
    def __init__(self, file: InputFile, ranges: _Ranges) -> None:
        super().__init__(file)
        self._ranges, self._size = ranges, file.size

    def readinto(self, buffer: Buffer) -> int:
        view, start = memoryview(buffer).cast("B"), self.tell()
        n_wanted, n_read = min(len(view), self._size - start), 0
        while n_read < n_wanted and (block := self._ranges.read(start + n_read, n_wanted - n_read)):
            view[n_read : n_read + len(block)] = block
            n_read += len(block)
        self.seek(start + n_read)
        return n_read


@contextmanager
def _opened(
    file: InputFile, ranges: _Ranges | None
) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A connection, and the path by which it knows the file."""
    if not ranges:
        with file.on_disk() as path, shared_cursor() as cursor:
            yield cursor, glob.escape(os.path.abspath(path))
        return
    from fsspec import AbstractFileSystem

    open_reader = partial(_Reader, file, ranges)

    class OneFile(AbstractFileSystem):  # type: ignore[misc]
        """DuckDB would download an extension to reach a store, and reads far ahead."""

        protocol, cachable = "ranges", False

        def info(self, path: str, **_: Any) -> dict[str, Any]:
            return {"name": path, "size": file.size, "type": "file"}

        def modified(self, path: str) -> datetime:
            return datetime.fromtimestamp(0, UTC)

        def _open(self, path: str, *_: Any, **__: Any) -> _Reader:
            return open_reader()

    # With one thread and no prefetching, a query that has its rows reads no further.
    with connect() as connection:
        connection.execute(
            "SET threads = 1; SET disable_parquet_prefetching = true;"
            "SET parquet_metadata_cache = true"
        )
        connection.register_filesystem(OneFile())
        yield connection, "ranges://file"
