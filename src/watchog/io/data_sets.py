"""A folder that is one table: a Delta or Iceberg table, or the parts that Hive and Spark write.

A resolver asks `data_set_kind` of each folder that it lists, and gives any that is one to
`read_data_set`, in place of the files below it.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from watchog.engines import keep_alive
from watchog.errors import OnError, Unsupported, reader_from, reporting
from watchog.io.files import BINARY_SUFFIXES, TEXT_SUFFIXES, read_input
from watchog.io.input_file import InputFile, stem_of, suffix_of
from watchog.io.options import ReadOptions
from watchog.io.outline import outlines
from watchog.io.sampling import ENOUGH_VALUES, choose_parts, concatenate, spread
from watchog.table import Table

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

type Kind = Literal["delta", "iceberg", "parts"]

# As Spark, Hadoop, Hive, Dask, pyarrow and DuckDB name the files of one table.
PART = re.compile(r"(part(-[mr])?-\d+|part\.\d+\.|\d{6}_\d+($|[._])|data_\d+\.parquet)")
PARTITION = re.compile(r"([^=]+)=(.*)")
_PARTITION_KEY = re.compile(r"(?:^|(?<=/))([^=/]+)=[^/]*/")
_TABLE_SUFFIXES = ("", *TEXT_SUFFIXES, *BINARY_SUFFIXES)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NUMBER = re.compile(r"(\d+)")
_SERIAL = re.compile(r"((^|[-_ ])([^-_ ]*\d|[a-f]{8}-)|\.).*", re.DOTALL)
HIDDEN = re.compile(r"(^|/)(\.|_[^/=]*(/|$))")
"""Engines pass over checksums, markers and unfinished work by this rule."""
# Spark and pyarrow put the id of one write, which has one schema, in the name of each of its files.
# JSON is apart, since Spark leaves out the fields that are null.
_WRITE_ID = re.compile(r"(?!.*\.json)(?:part-\d+-(?:tid-\d+-)?([\da-f-]{36})|([\da-f]{32})-\d+\.)")
_REQUESTS = 16
_LATEST_WRITES = 32
_MOST_LOOKS, _MOST_REMOTE_LOOKS = 20_000, 200
"""How many files are looked at for further columns. On a disk that costs about as listing does."""


def data_set_kind(names: Collection[str], names_in: Callable[[str], Iterable[str]]) -> Kind | None:
    """Which kind of data set a folder is, if any.

    `names` is what the folder holds, each subfolder's name ending in a slash. `names_in` gives
    the same for one of those subfolders, and is called only for `metadata/`.
    """
    if "_delta_log/" in names:
        return "delta"
    if "metadata/" in names and any(".metadata.json" in name for name in names_in("metadata/")):
        return "iceberg"
    visible = [name for name in names if not HIDDEN.search(name)]
    if folders := [name for name in visible if name.endswith("/")]:
        return "parts" if any(map(PARTITION.fullmatch, folders)) else None
    return "parts" if visible and all(map(PART.match, visible)) else None


def read_data_set(
    kind: str,
    folder: str,
    options: ReadOptions,
    *,
    name: str | None = None,
    on_error: OnError = None,
    filesystem: AbstractFileSystem | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Iterator[Table]:
    """A data set's table. Parts with unlike names, such as `orders` and `users`, are a table each.

    `sizes` has the size of each file below the folder, by its path from there, with slashes.
    Give it where the folder is already listed, with the latest files last.
    """
    name, folder = name or folder, folder.rstrip("/") or folder
    with reporting(name, on_error):
        if kind == "parts":
            sizes = _listing(folder, filesystem) if sizes is None else sizes
            yield from _read_parts(folder, name, sizes, options, filesystem, on_error)
            return
        with reader_from("lake"):
            from watchog.io.formats import snapshots

            read = snapshots.read_delta if kind == "delta" else snapshots.read_iceberg
            table = read(folder, name, options.sample_rows, filesystem)
        yield replace(table, name=stem_of(name))


def _listing(folder: str, filesystem: AbstractFileSystem | None) -> dict[str, int]:
    if filesystem:
        start, found = len(filesystem._strip_protocol(folder)), filesystem.find(folder, detail=True)
        return {path[start + 1 :]: facts["size"] for path, facts in found.items()}

    def fail(error: OSError) -> None:
        raise error

    paths = (
        os.path.join(parent, name)
        for parent, _, names in os.walk(folder, onerror=fail, followlinks=True)
        for name in names
    )
    return {p[len(folder) + 1 :].replace(os.sep, "/"): os.path.getsize(p) for p in paths}


def _read_parts(
    folder: str,
    name: str,
    sizes: Mapping[str, int],
    options: ReadOptions,
    filesystem: AbstractFileSystem | None,
    on_error: OnError,
) -> Iterator[Table]:
    def file(path: str, options: ReadOptions = options) -> InputFile:
        location, size = f"{folder}/{path}", sizes[path]
        return InputFile(location, options, prefix + path, filesystem, size=size, is_part=True)

    def read(part: InputFile) -> Iterator[Table]:
        keep_alive()
        with reporting(part.id, on_error):
            yield from read_input(part, on_error, discovered=True)

    def read_into(
        parts: dict[str, Table], paths: list[str], n_rows: int
    ) -> Generator[Table, None, bool]:
        """Yield the tables that have ids of their own, and return whether there were any."""
        has_own_ids, sampled = False, replace(options, sample_rows=n_rows)
        files = (file(path, sampled) for path in paths)
        for path, part in zip(paths, _prefetched(files) if is_remote else files, strict=True):
            for table in read(part):
                if table.id == part.id:
                    parts[path] = table
                else:
                    has_own_ids = True
                    yield table
        return has_own_ids

    prefix, is_remote = f"{name.rstrip('/')}/", filesystem is not None
    ages = {path: age for age, path in enumerate(sizes)}
    families: dict[str, list[str]] = defaultdict(list)
    for path in sorted(sizes, key=_natural_order):
        if sizes[path] and not HIDDEN.search(path):
            base_name = path.rpartition("/")[2]
            if PART.match(base_name) or suffix_of(base_name) in _TABLE_SUFFIXES:
                families[_family(path)].append(path)
            else:
                yield from read(file(path))
    if not families:
        raise Unsupported("it is a data set with no data files")
    for family, paths in families.items():
        size, parts = options.sample_rows, dict[str, Table]()
        chosen, notes = choose_parts(paths, size, {})
        share = size and max(-(-size // len(chosen)), ENOUGH_VALUES)
        has_own_ids = yield from read_into(parts, chosen, share)
        if len(chosen) < len(paths):
            # Files of records, sheets or members are no parts of one table, so each is read.
            wanted = paths
            if not has_own_ids:
                most = _MOST_REMOTE_LOOKS if is_remote else _MOST_LOOKS
                named, n_unknown = _worth_a_look(paths, chosen, ages, most)
                columns = _columns_of(paths, named, file, [*parts.values()], remote=is_remote)
                wanted, notes = choose_parts(paths, size, columns)
                if n_unknown:
                    notes.append(f"{n_unknown:,} of its files, whose columns were not checked")
            yield from read_into(parts, [path for path in wanted if path not in chosen], share)
        if parts:
            tables = map(
                _with_partitions, _with_headers_settled([*parts.values()]), parts, strict=True
            )
            table = concatenate(list(tables), size, is_whole=len(parts) == len(paths))
            is_named = bool(family) and len(families) > 1
            id_ = f"{name}#{family}" if is_named else name
            title = family if is_named else stem_of(name)
            yield replace(table, id=id_, name=title, skipped=table.skipped + notes)
        for note in notes if on_error else ():
            with reporting(f"{prefix}{family}*", on_error):
                raise Unsupported(f"the data set's sample leaves out {note}")


def _prefetched(files: Iterable[InputFile]) -> Iterator[InputFile]:
    def begin(file: InputFile) -> InputFile:
        # A failure is met again, and reported, when the file is read.
        with suppress(Exception):
            file.read(0, 1)  # For which a small file is fetched whole, and kept.
        file.failure = None
        return file

    with ThreadPoolExecutor(_REQUESTS) as threads:
        yield from threads.map(begin, files, buffersize=_REQUESTS)


def _worth_a_look(
    paths: list[str], read: list[str], ages: Mapping[str, int], most: int
) -> tuple[set[str], int]:
    """The files to outline, with those already `read`, and how many others stay unknown.

    One file speaks for its write. Of more than `most` writes, the latest and some from all over
    are taken. `ages` ranks the files from the oldest.
    """
    writes = list(map(_write_of, paths))
    speakers = list(dict(zip(writes, paths, strict=True)).values())
    chosen = {*read, *(speakers[position] for position in spread(len(speakers), most))}
    if len(speakers) <= most:
        return chosen, 0
    chosen.update(nlargest(_LATEST_WRITES, speakers, key=ages.__getitem__))
    known = set(map(_write_of, chosen))
    return chosen, sum(write not in known for write in writes)


def _write_of(path: str) -> str:
    named = _WRITE_ID.match(path, path.rfind("/") + 1)
    return (named[1] or named[2]) if named else path


def _columns_of(
    paths: list[str],
    named: set[str],
    file: Callable[[str], InputFile],
    read: list[Table],
    *,
    remote: bool,
) -> dict[int, Set[object]]:
    """Marks of the named parts' columns, and of their partitions'. `read` is some of the parts."""
    has_header = any(part.headers for part in _with_headers_settled(read))
    wanted = {position: path for position, path in enumerate(paths) if path in named}
    found = outlines(map(file, wanted.values()), has_header=has_header, remote=remote)
    columns: dict[int, Set[object]] = {}
    distinct: dict[frozenset[object], frozenset[object]] = {}
    for (position, path), own in zip(wanted.items(), found, strict=True):
        marks = frozenset({*own, *_PARTITION_KEY.findall(path)})
        columns[position] = distinct.setdefault(marks, marks)
    return columns


def _natural_order(path: str) -> str:
    """So that `day=10` follows `day=9`, and the last part is the latest."""
    pieces = _NUMBER.split(path)
    pieces[1::2] = [number.zfill(20) for number in pieces[1::2]]
    return "".join(pieces)


def _family(path: str) -> str:
    """The words before any serial number, of a file's name and of folders that are no partition."""
    *folders, base_name = path.split("/")
    words = _SERIAL.sub("", base_name)
    steps = [_SERIAL.sub("", folder) for folder in folders if "=" not in folder]
    steps += [words] * (words not in ("part", "part-m", "part-r", "data"))
    return "/".join(filter(None, steps))


def _with_headers_settled(parts: list[Table]) -> list[Table]:
    """A first row that is in doubt is a header if another part starts with it too."""
    counts = Counter(tuple(part.headers or ()) for part in parts)

    def settled(part: Table) -> Table:
        is_record = part.header_in_doubt and counts[tuple(part.headers or ())] == 1
        return part.with_headers_as_data() if is_record else replace(part, header_in_doubt=False)

    return list(map(settled, parts)) if len(parts) > 1 else parts


def _with_partitions(table: Table, path: str) -> Table:
    """The table with a column for each `key=value` folder on its path."""
    folders = filter(None, map(PARTITION.fullmatch, path.split("/")[:-1]))
    values = {unquote(key): unquote(value) for key, value in (each.groups() for each in folders)}
    values = {key: value for key, value in values.items() if key not in (table.headers or ())}
    n_rows, blank = min(map(len, table.columns), default=0), [""] * len(values)
    cells = [[value.replace(_HIVE_NULL, "")] * n_rows for value in values.values()]
    return replace(
        table,
        columns=table.columns + cells,
        headers=(table.headers or [""] * len(table.columns)) + list(values),
        declared_types=table.declared_types and table.declared_types + blank,
        comments=table.comments and table.comments + blank,
    )
