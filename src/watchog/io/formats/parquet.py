"""Parquet files."""

import glob
from itertools import accumulate
from pathlib import Path

import duckdb

from watchog.errors import Unreadable, first_line
from watchog.io import limits
from watchog.io.formats.duck import SETTINGS, quote, sample_relation
from watchog.io.options import ReadOptions
from watchog.io.sampling import spread
from watchog.table import Table

_DECODED_BYTES = 250 * limits.MB
_FEWEST_GROUPS = 8


def read_parquet(path: Path, name: str, options: ReadOptions) -> Table:
    file = quote(glob.escape(str(path.resolve())), "'")
    try:
        with duckdb.connect(config=SETTINGS) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            groups = connection.execute(
                f"SELECT row_group_num_rows FROM parquet_metadata({file}) WHERE column_id = 0"
            ).fetchall()
            sizes = [size for (size,) in groups]
            positions = _positions(sizes, path.stat().st_size, options.sample_rows)
            relation = f"read_parquet({file}, hive_partitioning = false)"
            return sample_relation(
                connection, name, relation, "file_row_number", sum(sizes), positions
            )
    except (duckdb.Error, UnicodeError) as error:
        raise Unreadable(f"it is a damaged Parquet file ({first_line(error)})") from error


def _positions(group_sizes: list[int], n_bytes: int, size: int) -> list[int]:
    """Rows to read. One row costs its whole group, so in a large file they come from a few."""
    starts = [0, *accumulate(group_sizes)]
    n_groups = max(_FEWEST_GROUPS, len(group_sizes) * _DECODED_BYTES // n_bytes)
    if n_groups >= len(group_sizes) or not 0 < size < starts[-1]:
        return spread(starts[-1], size)
    groups = spread(len(group_sizes), min(n_groups, size))
    share = -(-size // len(groups))
    return [starts[group] + row for group in groups for row in spread(group_sizes[group], share)]
