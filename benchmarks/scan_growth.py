"""How a scan's cost grows: with a data set's parts, and with a lake's files. See scan.py."""

import gc
import io
import json
import os
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

import watchog
from benchmarks.scan_servers import (
    BUCKET,
    LATENCY,
    Relay,
    has_seaweedfs,
    s3_client,
    s3_environment,
    seaweedfs,
)
from recipe.joins import databases, export
from watchog.engines import Engine
from watchog.io import ReadOptions
from watchog.io.sources import resolve
from watchog.scan.work import Outcome


def parquet_parts(count: int) -> dict[str, bytes]:
    """Each is a write of its own, and the last tenth have a further column."""
    early = pa.table({"n": range(100), "city": ["Lyon", "Oslo"] * 50})
    contents = []
    for table in early, early.append_column("email", [["ada@example.org"] * 100]):
        pq.write_table(table, buffer := io.BytesIO())
        contents.append(buffer.getvalue())
    return {
        f"{count}/day={n // 10}/part-{n:05}.parquet": contents[n >= 0.9 * count]
        for n in range(count)
    }


def time_data_set(source: str, relay: Relay | None = None) -> str:
    """Listing it, as a scan's own process does, and then reading it, which lists it again."""
    location, options, steps = resolve(source), ReadOptions(), []

    def timed(step, work):
        start, cpu, requests = time.perf_counter(), time.process_time(), relay and relay.n_requests
        [result] = work
        steps.append(
            f"{step} {time.perf_counter() - start:.2f} s ({time.process_time() - cpu:.2f} s of CPU"
            + (f", {relay.n_requests - requests} requests)" if relay else ")")
        )
        return result

    item = timed("listed in", location.items(options, None))
    table = timed("read in", location.read(item, options, lambda _: None))
    return "; ".join([", ".join(steps), f"columns {', '.join(table.headers)}", *table.skipped])


def compare_parts(counts: tuple[int, ...] = (100, 10_000)) -> None:
    parts = {name: x for count in counts for name, x in parquet_parts(count).items()}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for name, content in parts.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        places = {"a disk": (folder, None)}
        if has_seaweedfs():
            put = s3_client(port := stack.enter_context(seaweedfs())).put_object
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(lambda x: put(Bucket=BUCKET, Key=x, Body=parts[x]), parts))
            places["S3"] = f"s3://{BUCKET}", (relay := Relay(port, LATENCY))
            stack.enter_context(mock.patch.dict(os.environ, s3_environment(relay.port)))
        for place, (root, relay) in places.items():
            time_data_set(f"{root}/{counts[0]}")  # For its imports and connections.
            for count in counts:
                print(f"{count:,} parts on {place}: {time_data_set(f'{root}/{count}', relay)}")


def scan_with_stored_results(lake: Path, out: Path) -> str:
    """The lake's folders are copies of one, whose results stand in for the workers'."""
    known = {}

    def replayed(_, job, batches, **__):
        for items in batches:
            places = [Path(item.key).parts[-2:] for item in items]
            if new := {x: item for x, item in zip(places, items, strict=True) if x not in known}:
                known.update(zip(new, job(list(new.values())), strict=True))
            yield [copied(known[x], item) for x, item in zip(places, items, strict=True)]

    def copied(outcome, item):
        old, new = json.dumps(outcome.item.name), json.dumps(item.name)
        results = [x._replace(id=item.name, line=x.line.replace(old, new)) for x in outcome.results]
        return Outcome(item, results)

    gc.set_threshold(100_000)  # As the command does.
    start = time.process_time()
    with mock.patch.object(Engine, "map", replayed):
        n_tables = watchog.scan(lake, out).tables
    each = 1000 * (time.process_time() - start) / n_tables
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{n_tables:,} tables: {megabytes:.0f} MB, {each:.2f} ms of CPU a table"


def compare_memory(data: Path, n_files: int) -> None:
    """The scan's own process, on copies of the databases that joins are validated on."""
    with tempfile.TemporaryDirectory() as scratch:
        original, lake = Path(scratch, "original"), Path(scratch, "lake")
        for database in databases(data, "valid"):
            export(database, original)
        size, n_copies = len(list(original.rglob("*.csv"))), 0
        for count in n_files // 10, n_files:
            while n_copies * size < count:
                shutil.copytree(original, lake / str(n_copies), copy_function=os.link)
                n_copies += 1
            with ProcessPoolExecutor(1) as process:
                work = process.submit(scan_with_stored_results, lake, Path(scratch, str(count)))
                print(work.result(), flush=True)
