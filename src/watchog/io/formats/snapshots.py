"""The current snapshot of a Delta Lake or Iceberg table, through the format's own library."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import fsspec
import pyarrow as pa

from watchog.errors import Unreadable
from watchog.io.formats.arrow import batches_table
from watchog.io.formats.parquet import spark_comments
from watchog.io.sampling import choose_parts
from watchog.table import Table

_ROWS_A_FILE = 20_000
_STREAMED_ROWS = 2_000_000
_METADATA_FILE = re.compile(r"v?(\d+)[-.].*metadata\.json(\.gz)?")


def read_delta(
    folder: str, id_: str, size: int, filesystem: fsspec.AbstractFileSystem | None
) -> Table:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaProtocolError

    with _failures("Delta"):
        uri = filesystem.unstrip_protocol(folder) if filesystem else os.path.abspath(folder)
        is_plain_http = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
        delta = DeltaTable(uri, storage_options={"allow_http": "true"} if is_plain_http else None)
        cut: list[bool] = []
        try:
            data = delta.to_pyarrow_dataset()
        except DeltaProtocolError:
            # Only its query engine, which cannot skip, knows deletion vectors and renamed columns.
            stream = pa.RecordBatchReader.from_stream(delta.scan())
            table = batches_table(
                id_, stream.schema, _first(stream, size and _STREAMED_ROWS, cut), size
            )
            notes = [f"the rows after the first {_STREAMED_ROWS:,}"] if cut else []
        else:
            files = sorted(data.get_fragments(), key=lambda file: file.path)
            filled = _filled_columns(pa.table(delta.get_add_actions(flatten=True)))
            columns = {n: filled.get(file.path, set()) for n, file in enumerate(files)}
            chosen, notes = choose_parts(files, size, columns)
            cut += [True] * (len(chosen) < len(files))
            scans = (file.to_batches(data.schema, batch_size=_ROWS_A_FILE) for file in chosen)
            batches = (x for scan in scans for x in _first(scan, size and _ROWS_A_FILE, cut))
            table = batches_table(id_, data.schema, batches, size)
        return _described(table, spark_comments(delta.schema().to_json()), notes, is_cut=bool(cut))


def _filled_columns(files: pa.Table) -> dict[str, set[str]]:
    """By a Delta table's statistics, the columns in which each of its files has a value."""
    names = [name for name in files.column_names if name.startswith("null_count.")]
    return {
        unquote(file["path"]): {x for x in names if file[x] not in (None, file["num_records"])}
        for batch in files.select(["path", "num_records", *names]).to_batches(1000)
        for file in batch.to_pylist()
    }


def read_iceberg(
    folder: str, id_: str, size: int, filesystem: fsspec.AbstractFileSystem | None
) -> Table:
    from pyiceberg.expressions import AlwaysTrue
    from pyiceberg.io.fsspec import FsspecFileIO, FsspecInputFile
    from pyiceberg.io.pyarrow import ArrowScan
    from pyiceberg.serializers import FromInputFile
    from pyiceberg.table import DataScan

    store = filesystem or fsspec.filesystem("file")

    class InFolder(FsspecFileIO):
        """Metadata names files by where they were written, and the table may have been moved."""

        def new_input(self, location: str) -> FsspecInputFile:
            home, path = (re.sub(r"^\w+:/*|^/", "", x) for x in (metadata.location, location))
            if not path.startswith(home := f"{home.rstrip('/')}/") or "/../" in path:
                raise Unreadable("it is an Iceberg table with files outside its folder")
            return FsspecInputFile(f"{folder}/{path.removeprefix(home)}", store)

    with _failures("Iceberg"):
        metadata = FromInputFile.table_metadata(
            FsspecInputFile(_metadata_path(folder, store), store)
        )
        schema, io = metadata.schema(), InFolder({})
        files = sorted(DataScan(metadata, io).plan_files(), key=lambda task: task.file.file_path)
        columns = {n: _filled_fields(task.file) for n, task in enumerate(files)}
        chosen, notes = choose_parts(files, size, columns)
        scan = ArrowScan(metadata, io, schema, AlwaysTrue(), limit=_ROWS_A_FILE if size else None)
        batches = (batch for task in chosen for batch in scan.to_record_batches([task]))
        table = batches_table(id_, schema.as_arrow(), batches, size)
        is_long = size > 0 and any(task.file.record_count > _ROWS_A_FILE for task in chosen)
        comments = {field.name: field.doc or "" for field in schema.fields}
        return _described(table, comments, notes, is_cut=is_long or len(chosen) < len(files))


def _filled_fields(file: Any) -> set[int]:
    """By an Iceberg manifest's counts, the fields in which a file has a value."""
    nulls = file.null_value_counts or {}
    return {x for x, count in (file.value_counts or {}).items() if count > nulls.get(x, 0)}


def _metadata_path(folder: str, store: Any) -> str:
    """With no catalogue to ask, the current metadata is that of the highest version."""
    paths = store.ls(f"{folder}/metadata", detail=False)
    matches = [(_METADATA_FILE.fullmatch(path.rpartition("/")[2]), path) for path in paths]
    versions = [(int(match[1]), path) for match, path in matches if match]
    latest = [path for version, path in versions if version == max(versions)[0]]
    return str(max(latest, key=store.modified) if len(latest) > 1 else latest[0])


def _first(
    batches: Iterable[pa.RecordBatch], n_rows: int, cut: list[bool]
) -> Iterator[pa.RecordBatch]:
    """The batches that hold the first rows, or all for 0. If more follow, `cut` gains an item."""
    total = 0
    for batch in batches:
        if 0 < n_rows <= total:
            cut.append(True)
            return
        total += len(batch)
        yield batch


def _described(table: Table, comments: dict[str, str], notes: list[str], *, is_cut: bool) -> Table:
    found = [comments.get(header, "") for header in table.headers or []]
    table = replace(table, comments=found if any(found) else None, skipped=table.skipped + notes)
    return replace(table, sampled=True, source_rows=None) if is_cut else table


@contextmanager
def _failures(kind: str) -> Iterator[None]:
    try:
        yield
    except Unreadable, ImportError:
        raise
    except Exception as error:  # Its text may quote a partition's value, or a column's bounds.
        raise Unreadable(
            f"its {kind} snapshot could not be read ({type(error).__name__})"
        ) from error
