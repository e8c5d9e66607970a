"""Time and peak memory of `wiki tables` and `wiki label`, as whole processes.

The inputs are made in --scratch, and reused where they are found there.
"""

import bz2
import gzip
import json
import sys
from pathlib import Path

import cyclopts

from benchmarks.options import Several
from benchmarks.reading import measure
from benchmarks.wiki_scoring import Data

WIKI = [sys.executable, "-m", "watchog", "wiki"]
DECOMPRESS = "import bz2, sys\nfile = bz2.open(sys.argv[1])\nwhile file.read(1 << 20): pass"


def repeat_dump(source: Path, megabytes: int, out: Path) -> None:
    """A multistream file, as Wikimedia publishes them."""
    xml = bz2.decompress(source.read_bytes())
    start, end = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")
    pages = bz2.compress(xml[start:end]) * round(megabytes * 1e6 / (end - start))
    out.write_bytes(bz2.compress(xml[:start]) + pages + bz2.compress(xml[end:]))


def repeat_corpus(data: Data, times: int, folder: Path) -> None:
    """Each copy has entities of its own, so that the graph and the joins grow too."""
    folder.mkdir()
    for path in (data.tables, *data.graph):
        with gzip.open(folder / path.name, "wt", 1, encoding="utf-8") as out:
            for copy in range(times):
                with gzip.open(path, "rt", encoding="utf-8") as lines:
                    rename = _renamed_table if path == data.tables else _renamed_fields
                    out.writelines(rename(line, f"{copy}·" if copy else "") for line in lines)


def _renamed_table(line: str, prefix: str) -> str:
    record = json.loads(line)
    record["links"] = [[[prefix + t for t in cell] for cell in each] for each in record["links"]]
    return json.dumps(record | {key: prefix + record[key] for key in ("id", "page_title")}) + "\n"


def _renamed_fields(line: str, prefix: str) -> str:
    entity, *middle, last = line.split("\t")
    return "\t".join([prefix + entity, *middle, prefix + last if middle else last])


def main(
    *,
    data: Path,
    scratch: Path,
    dumps: Several[int] = (50, 200),
    multiples: Several[int] = (1, 10),
    prepare: bool = False,
) -> None:
    """DUMPS are in MB of XML, and MULTIPLES are of the corpus. --prepare only makes the inputs."""
    wikipedia = Data(data / "wikipedia")
    scratch.mkdir(exist_ok=True)
    out = ["--overwrite", "--out", str(scratch / "out.jsonl")]
    for megabytes in dumps:
        dump = scratch / f"dump-{megabytes}.xml.bz2"
        if not dump.exists():
            source = data / "formats/enwiki-pages-articles-1.xml.bz2"
            repeat_dump(source, megabytes, dump)
        if not prepare:
            floor, _ = measure([sys.executable, "-c", DECOMPRESS], str(dump), 1)
            seconds, peak = measure([*WIKI, "tables", *out], str(dump), 1)
            print(f"tables, {megabytes} MB: {seconds:.1f} s, {peak:.0f} MB; bz2: {floor:.1f} s")
    for times in multiples:
        corpus = wikipedia if times == 1 else Data(scratch / f"corpus-{times}")
        if not corpus.folder.exists():
            repeat_corpus(wikipedia, times, corpus.folder)
        if not prepare:
            graph = ["--graph", str(corpus.graph[0]), "--entity-types", str(corpus.graph[1])]
            seconds, peak = measure([*WIKI, "label", *graph, *out], str(corpus.tables), 1)
            print(f"label, {times} times the corpus: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    cyclopts.run(main)
