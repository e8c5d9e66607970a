"""`similar` on the unlabelled Wikipedia tables: its speed, its recall, and its answers' worth.

The index is built where --index names no file yet. Headers are hidden from the model, so that
they can judge the answers.
"""

import time
from pathlib import Path
from random import Random

import cyclopts
import numpy as np

from watchog.headers import header_key
from watchog.io import read_tables
from watchog.table import Table
from watchog.vectors import ColumnIndex, similar

N_QUERIES = 200
TOP = 10


def main(*, data: Path, index: Path, model: Path | None = None) -> None:
    if not index.exists():
        started = time.process_time()
        source = data / "unlabelled/wikipedia-*"
        ColumnIndex.build(source, model, headers=False).save(index)
        print(f"Built in {time.process_time() - started:.0f} s of CPU time")

    started = time.perf_counter()
    loaded = ColumnIndex.load(index)
    print(f"Loaded {len(loaded):,} columns in {time.perf_counter() - started:.2f} s")
    tables = Random(0).sample(list(read_tables(data / "wikipedia/tables*")), N_QUERIES)
    tables = [Table(table.id, table.columns, table.headers) for table in tables]
    time_queries("One column", [table.select_columns([0]) for table in tables], loaded)
    width = np.mean([len(table.columns) for table in tables])
    time_queries(f"A table of {width:.1f} columns", tables, loaded)
    print(f"Recall at {TOP}, against comparing with every column: {recall(tables, loaded):.1%}")
    judge_by_headers(tables, loaded)


def time_queries(name: str, tables: list[Table], index: ColumnIndex) -> None:
    milliseconds = []
    for table in tables:
        started = time.perf_counter()
        next(similar(table, index, top=TOP))
        milliseconds.append(1000 * (time.perf_counter() - started))
    median, high, worst = np.percentile(milliseconds, [50, 95, 100])
    print(f"{name}: median {median:.1f} ms, 95th percentile {high:.1f} ms, worst {worst:.1f} ms")


def recall(tables: list[Table], index: ColumnIndex) -> float:
    queries = np.array([each.vectors[-1] for each in index.embedder(tables)])
    cosines = queries @ index.vectors(np.arange(len(index))).T
    tenth = np.partition(cosines, -TOP, axis=1)[:, -TOP]
    found = index.nearest(queries, TOP, without=[])
    return np.mean([cosines[i, near.keys] >= tenth[i] for i, near in enumerate(found)])


def judge_by_headers(tables: list[Table], index: ColumnIndex) -> None:
    names = {table.id: set(map(header_key, table.headers)) for table in index.tables}
    same_header, shared_headers = [], []
    for table, result in zip(tables, similar(tables, index, top=TOP), strict=True):
        same_header += [
            header_key(column.header) == header_key(match.header)
            for column in result.columns
            for match in column.nearest
        ]
        own = set(map(header_key, table.headers))
        best = names[result.unionable[0].table] if result.unionable else set()
        shared_headers.append(len(own & best) / len(own))
    print(f"Nearest columns with the query's header: {np.mean(same_header):.1%}")
    print(f"The query's headers that the first unionable table has: {np.mean(shared_headers):.1%}")


if __name__ == "__main__":
    cyclopts.run(main)
