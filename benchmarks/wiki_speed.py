"""Time and peak memory of the `wiki` commands as whole processes, beside an earlier checkout's.

The inputs are made in --scratch, and reused where they are found there.
"""

import bz2
import gzip
import json
from pathlib import Path

import cyclopts

from benchmarks.options import Several
from benchmarks.process import measure
from benchmarks.wiki_scoring import Data

COPY = "\N{SECTION SIGN}copy\N{SECTION SIGN}"
_ROW = "{:7.1f} s{:7.1f} s of CPU{:7.0f} MB of memory{:7.0f} MB of temporary files"


def repeated(source: Path, start: bytes, end: bytes, megabytes: int, out: Path) -> Path:
    """A dump whose middle is repeated, in a stream for each copy."""
    if not out.exists():
        compress = bz2.compress if out.suffix == ".bz2" else lambda text: gzip.compress(text, 6)
        text = bz2.decompress(source.read_bytes())
        first, last = text.index(start), text.rindex(end)
        middle = compress(text[first:last]) * round(megabytes * 1e6 / (last - first))
        out.write_bytes(compress(text[:first]) + middle + compress(text[last:]))
    return out


def repeated_corpus(data: Data, times: int, folder: Path) -> Data:
    """Each copy has entities of its own, so that the graph and the joins grow too."""
    if not folder.exists():
        folder.mkdir()
        for path in (data.tables, *data.graph):
            mark = _marked_table if path == data.tables else _marked_fields
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                text = "".join(map(mark, lines))
            with gzip.open(folder / path.name, "wb", 1) as out:
                for copy in range(times):
                    out.write(text.replace(COPY, f"{copy}·" if copy else "").encode())
    return Data(folder)


def _marked_table(line: str) -> str:
    record = json.loads(line)
    record["links"] = [[[COPY + t for t in cell] for cell in each] for each in record["links"]]
    names = {key: COPY + record[key] for key in ("id", "page_title")}
    return json.dumps(record | names, ensure_ascii=False) + "\n"


def _marked_fields(line: str) -> str:
    entity, *middle, last = line.split("\t")
    return "\t".join([COPY + entity, *middle, COPY + last if middle else last])


def main(
    *,
    data: Path,
    scratch: Path,
    released: Path | None = None,
    dumps: Several[int] = (100,),
    graphs: Several[int] = (300,),
    multiples: Several[int] = (1,),
) -> None:
    """RELEASED is a checkout to compare with.

    DUMPS are in MB of XML, GRAPHS in MB of Wikidata's JSON, and MULTIPLES are of the corpus.
    Give 0 to leave one out.
    """
    wikipedia, formats = Data(data / "wikipedia"), data / "formats"
    temporary = scratch.resolve() / "temporary"
    temporary.mkdir(parents=True, exist_ok=True)
    (scratch / "one.jsonl").write_text('{"id": "one", "columns": [["Oslo"]]}\n')
    cases: dict[str, list[object]] = {}
    for size in filter(None, dumps):
        source, out = formats / "enwiki-pages-articles-1.xml.bz2", scratch / f"{size}.xml.bz2"
        dump = repeated(source, b"<page>", b"</mediawiki>", size, out)
        cases[f"tables, {size} MB of XML"] = ["tables", dump]
    for size in filter(None, graphs):
        for suffix in ("bz2", "gz"):
            source, out = formats / "wikidata-entities.json.bz2", scratch / f"{size}.json.{suffix}"
            graph = ["--graph", repeated(source, b"\n{", b"\n{", size, out)]
            cases[f"Wikidata, {size} MB as {suffix}"] = ["label", scratch / "one.jsonl", *graph]
    for times in filter(None, multiples):
        folder = scratch / f"corpus-{times}"
        corpus = wikipedia if times == 1 else repeated_corpus(wikipedia, times, folder)
        graph = ["--graph", corpus.graph[0], "--entity-types", corpus.graph[1]]
        cases[f"label, {times} times the corpus"] = ["label", corpus.tables, *graph]

    checkouts = {"this checkout": Path(__file__).parent.parent, "released": released}
    for name, arguments in cases.items():
        print(name)
        times = []
        for version, checkout in checkouts.items():
            if checkout:
                command = ["wiki", *arguments, "--out", scratch / "out.jsonl", "--overwrite"]
                environment = {"PYTHONPATH": str(checkout / "src"), "TMPDIR": str(temporary)}
                cost = measure(command, environment, watched=temporary)
                print(f"  {version:14}{_ROW.format(*cost)}", flush=True)
                times.append(cost.seconds)
        if released:
            print(f"  {times[1] / times[0]:.1f} times as fast")


if __name__ == "__main__":
    cyclopts.run(main)
