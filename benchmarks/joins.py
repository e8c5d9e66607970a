"""How well `watchog scan` finds the keys of unseen databases, once they are exported to CSV files.

    python -m benchmarks.joins score --data DIR [--split valid] [--sample-rows 10]
    python -m benchmarks.joins cost --data DIR [--tables 100000]

All of a split's databases are in one scan, each as a folder.
"""

import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import cyclopts

import watchog
from benchmarks.results import markdown
from recipe.joins import Place, databases, export
from watchog.catalogue import Entry
from watchog.catalogue.joins import Joins, Sketch
from watchog.catalogue.joins.names import parse_header, parse_table_name
from watchog.scan.sketches import decrypted, encrypted

app = cyclopts.App()


@app.command
def score(*, data: Path, split: Literal["valid", "test"] = "test", sample_rows: int = 0) -> None:
    """Precision, recall and F1 over pairs of columns. `sample_rows` makes more tables samples."""
    options = watchog.ReadOptions(sample_rows=sample_rows) if sample_rows else None
    chosen = list(databases(data, split))
    with tempfile.TemporaryDirectory() as folder:
        for database in chosen:
            export(database, Path(folder, "lake"))
        watchog.scan(Path(folder, "lake"), Path(folder, "out"), workers=1, options=options)
        catalogue = watchog.read_catalogue(Path(folder, "out"))
        by_names = set(by_names_alone(catalogue.tables()))
    inferred = {
        ((_name(x.from_table_id), x.from_header), (_name(x.to_table_id), x.to_header))
        for x in catalogue.joins
    }
    rows = []
    for title, is_spider in [("Spider", True), ("Others", False)]:
        part = {x.name: x.joins for x in chosen if x.is_spider == is_spider}
        truth = {
            tuple((f"{name}/{table}", header) for table, header in join)
            for name, joins in part.items()
            for join in joins
        }
        for method, joins in [("Watchog", inferred), ("Names alone", by_names)]:
            found = {join for join in joins if join[0][0].partition("/")[0] in part}
            hits = len(found & truth)
            scores = hits / len(found), hits / len(truth), 2 * hits / (len(found) + len(truth))
            rows.append([title, len(part), len(truth), method, *(f"{x:.3f}" for x in scores)])
    print(markdown(["Databases", "Count", "Keys", "Method", "Precision", "Recall", "F1"], rows))


def by_names_alone(tables: Iterable[Entry]) -> Iterator[tuple[Place, Place]]:
    """An id refers to the key of the table in its folder whose name is most like its own.

    Failing that, it refers to the only other key with its header. A table's key is its column
    `id`, or else its first.
    """
    folders = defaultdict(dict)
    for table in tables:
        folders[Path(table.id).parent][_name(table.id)] = [x["header"] or "" for x in table.columns]
    for folder in folders.values():
        keys = {name: min(own, key=lambda x: x.lower() != "id") for name, own in folder.items()}
        stems = {name: "".join(parse_table_name(name.partition("/")[2]).words) for name in folder}
        for name, headers in folder.items():
            for header in headers:
                stem = "".join((parsed := parse_header(header)).words)
                if not (stem and parsed.is_id):
                    continue
                named = [x for x in keys if stems[x].endswith(stem) or stem.endswith(stems[x])]
                named.sort(key=lambda x: abs(len(stems[x]) - len(stem)))
                same = [x for x in keys if keys[x].lower() == header.lower()]
                for other in named[:1] or same * (len(same) == 1):
                    if (other, keys[other]) != (name, header):
                        yield (name, header), (other, keys[other])


def _name(table_id: str) -> str:
    return f"{Path(table_id).parent.name}/{Path(table_id).stem}"


@app.command
def cost(*, data: Path, tables: tuple[int, ...] = (1_000, 10_000)) -> None:
    """CPU time for each table: to read and annotate it, to sketch it, and to find the joins."""
    annotator, key = watchog.Annotator.load(threads=1), bytes(32)
    with tempfile.TemporaryDirectory() as folder:
        for database in databases(data, "valid"):
            export(database, Path(folder))
        start = time.process_time()
        annotations = list(annotator.annotate_tables(watchog.read_tables(folder)))
    read, start = time.process_time() - start, time.process_time()
    stored = [encrypted(Sketch.of(annotation), key) for annotation in annotations]
    rows = [["Read and annotate", read], ["Sketch", time.process_time() - start]]
    rows = [[step, len(stored), f"{1000 * seconds / len(stored):.2f}"] for step, seconds in rows]
    for count in tables:
        for layout in ("a folder for each database", "one folder"):
            start = time.process_time()
            with closing(Joins()) as joins:
                for n in range(count):
                    copy, place = divmod(n, len(stored))
                    sketch, id_ = decrypted(stored[place], key), annotations[place].id
                    if layout == "one folder":
                        # Or the copies would be editions of one table, which join no others.
                        sketch, id_ = sketch._replace(headers=[*sketch.headers, str(copy)]), ""
                    joins.add(id_, f"{copy}{id_}" if id_ else f"/{n}", sketch)
                deque(joins, 0)
            each = 1000 * (time.process_time() - start) / count
            rows.append([f"Find joins, in {layout}", count, f"{each:.2f}"])
    print(markdown(["Step", "Tables", "CPU ms a table"], rows))


if __name__ == "__main__":
    app()
