"""Telling which of a data set's files have other columns, at a small part of the cost of reading.

A file's outline is a set of marks of its columns. The marks are only ever compared, and a file
whose outline is in doubt gets a mark of its own, so that it is read.
"""

import os
import re
from collections.abc import Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

from watchog.engines import keep_alive
from watchog.io import compression, limits
from watchog.io.input_file import InputFile

_TEXT_BYTES = 16_384
_REQUESTS = 32
_JSON_KEY = re.compile(rb'"([^"]*)"\s*:')
_AVRO_NAME = re.compile(rb'"name"\s*:\s*"([^"]*)"')
_QUOTED = re.compile(rb'"[^"]*"')
_SEPARATORS = b",;\t|\x01"
# In Thrift's compact form: the end of the schema, then the 64-bit field that counts the rows.
# A schema has no field of that type.
_PARQUET_SCHEMA_END = b"\x00\x16"


def outlines(
    files: Iterable[InputFile], *, has_header: bool, remote: bool
) -> Iterator[Set[object]]:
    """`has_header` says whether the delimited files among them start with their columns' names."""
    work = partial(_outline_or_mark, has_header=has_header)
    with ThreadPoolExecutor(_REQUESTS) as threads:
        for outline in (
            threads.map(work, files, buffersize=_REQUESTS) if remote else map(work, files)
        ):
            keep_alive()
            yield outline


def _outline_or_mark(file: InputFile, has_header: bool) -> Set[object]:
    try:
        with file.open_to_glance(_TEXT_BYTES) as stream:
            return _outline(stream, file, has_header)
    except Exception:  # Reading it will say what is wrong.
        return {file.id}


def _outline(stream: IO[bytes], file: InputFile, has_header: bool) -> Set[object]:
    # The name spares a request for the start, and the end shows whether it told the truth.
    start = b"PAR1" if file.path.endswith(".parquet") else stream.read(_TEXT_BYTES)
    if start.startswith(b"PAR1"):
        return {_parquet_schema(stream, file.size)}
    stream.seek(0)
    if start.startswith(b"Obj\x01"):
        import fastavro

        return set(_AVRO_NAME.findall(fastavro.reader(stream).metadata["avro.schema"].encode()))
    if start.startswith((b"ORC", b"ARROW1")) and b"\0" in start:
        from pyarrow import ipc, orc

        schema = (orc.ORCFile if start.startswith(b"ORC") else ipc.open_file)(stream).schema
        return {(field.name, str(field.type)) for field in schema}
    if compression.is_compressed(start):
        with compression.decompressed(stream, start) as plain:
            start = plain.read(_TEXT_BYTES)
    if start.lstrip().startswith((b"{", b"[")):
        return set(_JSON_KEY.findall(start))
    if has_header:
        return {start.lstrip().partition(b"\n")[0]}
    first = _QUOTED.sub(b"", start.lstrip()[:4096]).partition(b"\n")[0]
    return {max(map(first.count, _SEPARATORS))}


def _parquet_schema(stream: IO[bytes], size: int) -> bytes:
    stream.seek(max(size - _TEXT_BYTES, 0))
    tail = stream.read()
    length = int.from_bytes(tail[-8:-4], "little") + 8
    if not tail.endswith(b"PAR1") or length > size:
        raise ValueError
    if length > len(tail):
        stream.seek(-length, os.SEEK_END)
        tail = stream.read(min(length, limits.MB))
    footer = tail[-length:]
    return footer[: footer.index(_PARQUET_SCHEMA_END)]
