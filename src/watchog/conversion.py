"""The files of published benchmarks, as tables in the record format."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, get_args

from watchog.errors import OnError, UsageError, at_least_one, reporting
from watchog.io import benchmarks, expand_sources, write_records
from watchog.output import check_destination
from watchog.table import Table

Format = Literal[
    "sato", "doduo", "turl-types", "turl-relations", "turl-corpus", "semtab", "sotab", "macdonald"
]


def convert(
    sources: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    format: Format,
    tables: str | Path | None = None,
    separator: str | None = None,
    overwrite: bool = False,
    on_error: OnError = None,
) -> int:
    """Write a benchmark's files to the record file `out`, and return the number of tables.

    `tables` is the folder of a SemTab or SOTAB ground truth's tables. `separator` is what joins
    the cells in a Doduo file. A file or table that cannot be converted raises `WatchogError`,
    unless `on_error` is given: then the error is passed to it, and the rest is still written.
    """
    if format not in get_args(Format):
        raise UsageError(f"There is no format {format!r}: use {', '.join(get_args(Format))}.")
    if tables is not None and format not in ("semtab", "sotab"):
        raise UsageError("--tables is only for semtab and sotab.")
    if separator is not None and (format != "doduo" or not separator):
        raise UsageError("--separator is only for doduo, and cannot be empty.")
    named = [sources] if isinstance(sources, str | Path) else list(sources)
    if any("://" in str(source) and not str(source).startswith("file:") for source in named):
        raise UsageError("convert reads local files: download the benchmark first.")
    paths = [Path(path) for path in expand_sources(named, on_error=on_error)]
    check_destination(Path(out), overwrite, paths)
    if format in ("semtab", "sotab"):
        converted = benchmarks.read_labelled_tables(format, paths, tables, on_error, Path(out))
    else:
        converted = (t for path in paths for t in _read(path, format, separator, on_error))
    # A wrong format fails on every table, and must not replace a good file with an empty one.
    converted = at_least_one(
        converted, f"No table could be read as {format}, so {out} was not written."
    )
    return write_records(converted, out, overwrite=overwrite)


def _read(path: Path, format_: Format, separator: str | None, on_error: OnError) -> Iterator[Table]:
    with reporting(str(path), on_error):
        match format_:
            case "sato":
                yield benchmarks.read_sato(path)
            case "doduo":
                yield from benchmarks.read_doduo(path, separator)
            case "turl-types":
                yield from benchmarks.read_turl_types(path, on_error)
            case "turl-relations":
                yield from benchmarks.read_turl_relations(path, on_error)
            case "turl-corpus":
                yield from benchmarks.read_turl_corpus(path, on_error)
            case "macdonald":
                from watchog.wiki.release import read_release

                yield from read_release(path, on_error=on_error)
