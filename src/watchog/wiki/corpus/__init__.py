"""From dumps to a corpus with splits, statistics, facts and a data card, in resumable steps."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from string import Template

from watchog.errors import OnError
from watchog.io import write_records
from watchog.output import replacing
from watchog.report.plain import for_spreadsheet
from watchog.table import Table
from watchog.wiki.corpus.facts import extract_facts, write_facts
from watchog.wiki.corpus.steps import Steps
from watchog.wiki.extract import SourceReader, resolve_redirects, source_files
from watchog.wiki.graph import open_graph
from watchog.wiki.label import label_tables
from watchog.wiki.label.verdicts import Verdicts, estimate_accuracy, read_verdicts, statistics_rows
from watchog.wiki.options import LabelOptions
from watchog.wiki.rules import DATA, load_rules
from watchog.wiki.streams import StrPath, as_paths, read_whole

SPLITS = ("train", "valid", "test")


def split_of(table: Table) -> str:
    """Eight pages in ten train. A page keeps its split whatever else the corpus holds."""
    page = table.context.page_title or table.id
    return {0: "test", 1: "valid"}.get(zlib.crc32(page.encode(errors="replace")) % 10, "train")


def build_corpus(
    sources: StrPath | Iterable[StrPath],
    out: StrPath,
    graph: StrPath | Iterable[StrPath],
    entity_types: StrPath | Iterable[StrPath] = (),
    options: LabelOptions | None = None,
    *,
    train: bool = False,
    overwrite: bool = False,
    on_error: OnError = None,
) -> None:
    """Run every step into the folder `out`. Called again, it goes on from where it stopped."""
    options = options or LabelOptions()
    options.check()
    paths, out = source_files(sources), Path(out)
    graph_paths, type_paths = as_paths(graph), as_paths(entity_types)
    verdicts, rules = read_verdicts(options.verdicts), load_rules(options.queries)
    steps, work = Steps(out, overwrite, on_error), out / "work"

    parts = [work / f"tables-{number}.jsonl.gz" for number in range(len(paths))]
    redirects = [work / f"redirects-{number}.tsv" for number in range(len(paths))]
    for path, part, aliases in zip(paths, parts, redirects, strict=True):
        steps.run([part, aliases], partial(_read_source, path, part, aliases), [path])

    triples, kinds = work / "graph.tsv", work / "entity-types.tsv"

    def merge_graphs(on_error: OnError) -> None:
        with open_graph(graph_paths + redirects, type_paths, rules, on_error) as merged:
            _write_tsv(merged.facts(), triples)
            _write_tsv(merged.kinds(), kinds)

    inputs = [*graph_paths, *type_paths, *redirects]
    steps.run([triples, kinds], merge_graphs, inputs, (rules.kinds, rules.relations))

    labelled = out / "labelled.jsonl.gz"

    def label(on_error: OnError) -> None:
        tables = resolve_redirects(read_whole(parts, on_error), _lines(redirects))
        tables = label_tables(tables, triples, kinds, options, on_error=on_error)
        write_records(tables, labelled, overwrite=True)

    settings = [*options.queries, *options.verdicts, *filter(None, [options.word_vectors])]
    steps.run([labelled], label, [*parts, triples, kinds, *as_paths(settings)], options)

    splits = {split: out / f"{split}.jsonl.gz" for split in SPLITS}
    for split, path in splits.items():
        steps.run([path], partial(_write_split, labelled, split, path), [labelled])

    def facts(on_error: OnError) -> None:
        found = extract_facts(labelled, triples, kinds, options, on_error=on_error)
        write_facts(found, out / "triples.tsv", overwrite=True)

    steps.run([out / "triples.tsv"], facts, [labelled])

    def card(_: OnError) -> None:
        files = {"Tables": paths, "Graph": graph_paths, "Entity types": type_paths}
        write_card(out, splits, files, options, verdicts, steps.n_problems)

    steps.run([out / "README.md", out / "statistics.tsv"], card, splits.values())
    if train:
        steps.run([out / "model"], lambda _: _train(splits, out / "model"), splits.values())


def _read_source(path: Path, part: Path, redirects: Path, on_error: OnError) -> None:
    with (
        replacing(redirects, overwrite=True) as draft,
        open(draft, "w", encoding="utf-8", errors="replace") as file,
    ):
        write_records(SourceReader(file, on_error).tables([path]), part, overwrite=True)


def _lines(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        with open(path, encoding="utf-8") as file:
            yield from file


def _write_tsv(rows: Iterable[Iterable[str]], path: Path) -> None:
    with replacing(path, overwrite=True) as draft, open(draft, "w", encoding="utf-8") as file:
        file.writelines("\t".join(row) + "\n" for row in rows)


def _write_split(labelled: Path, split: str, path: Path, on_error: OnError) -> None:
    tables = (table for table in read_whole(labelled, on_error) if split_of(table) == split)
    write_records((t for t in tables if t.relations or t.unrelated), path, overwrite=True)


def _train(splits: dict[str, Path], out: Path) -> None:
    from watchog import train

    train(splits["train"], out, valid=splits["valid"], overwrite=True)


def write_card(
    folder: Path,
    splits: dict[str, Path],
    sources: dict[str, list[Path]],
    options: LabelOptions,
    verdicts: Verdicts,
    n_problems: int,
) -> None:
    counts = {split: Counter[str]() for split in splits}

    def counted() -> Iterator[Table]:
        for split, path in splits.items():
            for table in read_whole(path, None):
                counts[split].update(
                    tables=1,
                    related=bool(table.relations),
                    annotations=len(table.relations),
                    unrelated=len(table.unrelated),
                )
                yield table

    statistics = statistics_rows(estimate_accuracy(counted(), verdicts))
    sizes = [["Split", "Tables", "With a relation", "Annotations", "Unrelated pairs"]] + [
        [split, *(f"{count[name]:,}" for name in ("tables", "related", "annotations", "unrelated"))]
        for split, count in counts.items()
    ]
    inputs = [[role, path.name] for role, paths in sources.items() for path in paths]
    card = Template((DATA / "card.md").read_text(encoding="utf-8")).substitute(
        sizes=_markdown(sizes),
        statistics=_markdown(statistics),
        sources=_markdown([["Input", "File"], *inputs]),
        filter=options.filter,
        threshold=options.threshold,
        verdicts=f"{len(verdicts):,}",
        problems=f"{n_problems:,}",
    )
    lines = ["\t".join(map(for_spreadsheet, row)) + "\n" for row in statistics]
    for name, text in ("statistics.tsv", "".join(lines)), ("README.md", card):
        with replacing(folder / name, overwrite=True) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _markdown(rows: list[list[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        plain = ("".join(f"\\{c}" if c in "\\|<[`*" else c for c in cell) for cell in cells)
        return "| " + " | ".join(plain) + " |"

    return "\n".join(map(line, [rows[0], ["---"] * len(rows[0]), *rows[1:]]))
