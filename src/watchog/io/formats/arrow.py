"""Arrow (files and streams), Feather and ORC, and any other source of Arrow batches."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

import duckdb
import pyarrow as pa

from watchog.errors import Unreadable
from watchog.io import limits
from watchog.io.formats.duck import Relation, shared_cursor
from watchog.io.input_file import InputFile, stem_of
from watchog.io.sampling import concatenate, spread
from watchog.table import Table

_HELD_BYTES = 64 * limits.MB
_DECODED_BYTES = 250 * limits.MB
_FETCHED_BYTES = 24 * limits.MB


def read_arrow(file: InputFile, magic: bytes) -> Table:
    try:
        with file.open() as stream:
            table = _read(file, stream, magic)
    except (pa.ArrowException, OSError, RuntimeError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise Unreadable(
            f"it is a damaged {'ORC' if magic[:3] == b'ORC' else 'Arrow'} file"
        ) from error
    return replace(table, name=stem_of(file.id))


def batches_table(
    id_: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], size: int
) -> Table:
    """A sample of all these batches, of which only a few are held at once."""
    notes = [field.metadata or {} for field in schema]
    comments = [(x.get(b"comment") or x.get(b"doc", b"")).decode(errors="replace") for x in notes]
    empty = Table(id_, [], comments=comments if any(comments) else None)
    parts = []
    for held in _in_runs(batches):
        data = pa.Table.from_batches(held, held[0].schema if held else schema)
        try:
            with shared_cursor() as cursor:
                relation = Relation(cursor.register("batches", data), "batches")
                relation.headers = schema.names  # DuckDB renames duplicates.
                parts.append(relation.sample(empty, len(data), spread(len(data), size)))
        except duckdb.Error as error:
            raise Unreadable(
                "one of its columns has a type or value that cannot be read"
            ) from error
    return parts[0] if len(parts) == 1 else concatenate(parts, size)


def _read(file: InputFile, stream: IO[bytes], magic: bytes) -> Table:
    size = file.options.sample_rows
    if magic.startswith(b"ORC"):
        from pyarrow.orc import ORCFile

        orc = ORCFile(stream)
        schema, n_pieces, read_piece, n_rows = orc.schema, orc.nstripes, orc.read_stripe, orc.nrows
    elif magic.startswith(b"ARROW1"):
        ipc = pa.ipc.open_file(stream)
        schema, n_pieces, read_piece = ipc.schema, ipc.num_record_batches, ipc.get_batch
        n_rows = None
    elif magic.startswith(b"FEA1"):
        from pyarrow.feather import read_table

        whole = read_table(stream)
        return batches_table(file.id, whole.schema, whole.to_batches(), size)
    else:
        reader = pa.ipc.open_stream(stream)
        return batches_table(file.id, reader.schema, reader, size)
    budget = _FETCHED_BYTES if file.is_costly else _DECODED_BYTES
    chosen = spread(n_pieces, max(2, n_pieces * budget // file.size) if size else 0)
    table = batches_table(file.id, schema, map(read_piece, chosen), size)
    return table if len(chosen) == n_pieces else replace(table, sampled=True, source_rows=n_rows)


def _in_runs(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """At least one run, each of a schema and small enough to hold."""
    run: list[pa.RecordBatch] = []
    n_bytes = 0
    for batch in batches:
        if run and (n_bytes > _HELD_BYTES or batch.schema != run[0].schema):
            yield run
            run, n_bytes = [], 0
        run.append(batch)
        n_bytes += batch.nbytes
    yield run
