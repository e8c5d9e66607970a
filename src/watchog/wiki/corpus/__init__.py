"""From dumps to a corpus with splits, statistics, facts and a data card, in resumable steps."""

import random
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import nsmallest
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from string import Template

from watchog.errors import OnError, UsageError, WatchogError, needs_extra
from watchog.grid import Grid
from watchog.io import write_records
from watchog.output import replacing
from watchog.report.plain import for_spreadsheet
from watchog.table import Table
from watchog.training.settings import TrainKeywords
from watchog.wiki.corpus.facts import extract_facts, write_facts
from watchog.wiki.corpus.steps import Step, Steps
from watchog.wiki.database import scratch_database
from watchog.wiki.extract import XmlDump, read_sources, source_files
from watchog.wiki.graph import load_graph
from watchog.wiki.inputs import Paths, StrPath, as_paths, files_in, read_whole
from watchog.wiki.label import label_tables
from watchog.wiki.label.verdicts import estimate_accuracy, read_verdicts, statistics_grid
from watchog.wiki.options import LabelOptions, RunOptions
from watchog.wiki.rules import DATA, load_rules
from watchog.wiki.titles import Site

SPLITS = ("train", "valid", "test")
MOST_TRAINING_TABLES = 50_000
"""Training holds its tables in memory, so it takes a sample of a larger split."""
EXTRACTOR_SETTINGS: TrainKeywords = {
    "epochs": 5,
    "learning_rate": 1e-3,
    "hidden_header_share": 0.1,
    "stranger_share": 0.05,
    "restyle_share": 0.0,
}
"""Wikipedia's tables have headers and one style, and the corpus has real unrelated pairs."""


def split_of(table: Table) -> str:
    """Eight pages in ten train. A page keeps its split whatever else the corpus holds."""
    page = table.context.page_title or table.id
    return {0: "test", 1: "valid"}.get(zlib.crc32(page.encode(errors="replace")) % 10, "train")


def build_corpus(
    sources: Paths,
    out: StrPath,
    graph: Paths = (),
    entity_types: Paths = (),
    options: LabelOptions | None = None,
    *,
    train: bool = False,
    overwrite: bool = False,
    run: RunOptions | None = None,
    on_error: OnError = None,
) -> None:
    """Run every step into the folder `out`. Called again, it goes on from where it stopped.

    `sources` is as for `extract_tables`, and `graph`, `entity_types` and `options` are as for
    `label_tables`. `train` also trains an extractor, into `out/model`. `overwrite` allows redoing
    the steps whose inputs or options have changed.
    """
    options, run, out = options or LabelOptions(), run or RunOptions(), Path(out)
    options.check()
    # Training comes last, hours from now, and torch would hold its memory until then.
    if train and not find_spec("torch"):
        with needs_extra("train"):
            raise ModuleNotFoundError(name="torch")
    rules, _ = load_rules(options.queries), read_verdicts(options.verdicts)
    graph, entity_types = files_in(graph), files_in(entity_types)
    settings_files = as_paths(options.files)
    files = source_files(sources, on_error, without=out)
    paths = [path for path, _ in files]
    if len({parser.site.name for _, parser in files if isinstance(parser, XmlDump)}) > 1:
        raise UsageError("The dumps are of several wikis: build a corpus for each.")

    work = out / "work"
    tables, redirects = work / "tables.jsonl.gz", work / "redirects.tsv"
    triples, kinds = work / "graph.tsv", work / "entity-types.tsv"
    labelled, facts = out / "labelled.jsonl.gz", out / "triples.tsv"
    splits = {split: out / f"{split}.jsonl.gz" for split in SPLITS}

    def extract(on_error: OnError) -> None:
        with scratch_database() as database:
            found = read_sources(files, database, work / "page-parts", run, on_error)
            write_records(found, tables, overwrite=True)
            _write_tsv(database.rows("FROM redirects ORDER BY ALL"), redirects)

    def merge_graphs(on_error: OnError) -> None:
        with scratch_database() as database:
            merged = load_graph(
                [*graph, redirects],
                entity_types,
                rules,
                site(),
                database,
                run=run,
                parts=work / "graph-parts",
                on_error=on_error,
            )
            _write_tsv(merged.facts(), triples)
            _write_tsv(merged.kinds(), kinds)

    def site() -> Site:
        return Site.of_table(next(read_whole(tables, None)).id)

    def label(on_error: OnError) -> None:
        found = label_tables(tables, triples, kinds, options, run=run, on_error=on_error)
        write_records(found, labelled, overwrite=True)

    def find_facts(on_error: OnError) -> None:
        found = extract_facts(labelled, triples, kinds, options, run=run, on_error=on_error)
        write_facts(found, facts, overwrite=True)

    def card(_: OnError) -> None:
        inputs = {"Tables": paths, "Graph": graph, "Entity types": entity_types}
        _write_card(out, labelled, inputs, options, steps.n_problems)

    plan = [
        Step([tables, redirects], extract, paths),
        Step(
            [triples, kinds],
            merge_graphs,
            [*graph, *entity_types, redirects],
            (rules.kinds, rules.relations),
        ),
        Step([labelled], label, [tables, triples, kinds, *settings_files], options),
        *(
            Step([splits[x]], partial(_write_split, labelled, x, splits[x]), [labelled])
            for x in SPLITS
        ),
        Step([facts], find_facts, [labelled]),
        Step([out / "README.md", out / "statistics.tsv"], card, [*splits.values()]),
    ]
    if train:
        plan.append(Step([out / "model"], lambda _: _train(labelled, out / "model"), [labelled]))
    steps = Steps(out, overwrite, on_error)
    for step in plan:
        steps.check(step, [*paths, *graph, *entity_types, *settings_files])
    for step in plan:
        steps.run(step)


def _write_tsv(rows: Iterable[Iterable[str]], path: Path) -> None:
    with (
        replacing(path, overwrite=True) as draft,
        open(draft, "w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.writelines("\t".join(row) + "\n" for row in rows)


def _annotated(labelled: Path) -> Iterator[Table]:
    return (table for table in read_whole(labelled, None) if table.relations or table.unrelated)


def _write_split(labelled: Path, split: str, path: Path, _: OnError) -> None:
    """A split of a small corpus may be empty."""
    tables = (table for table in _annotated(labelled) if split_of(table) == split)
    write_records(tables, path, overwrite=True)


def without_repeats(tables: Iterable[Table]) -> Iterator[Table]:
    """A page may hold fifty tables with the same headers and labels, which teach what two do."""
    for _, page in groupby(tables, lambda table: table.context.page_title or table.id):
        seen = Counter[object]()
        for table in page:
            seen[layout := (*(table.headers or ()), *table.relations)] += 1
            if seen[layout] <= 2:
                yield table


def _train(labelled: Path, out: Path) -> None:
    from watchog import train

    rng = random.Random(0)
    usable = (table for table in _annotated(labelled) if split_of(table) != "test")
    sample = nsmallest(MOST_TRAINING_TABLES, without_repeats(usable), key=lambda _: rng.random())
    tables, valid = ([t for t in sample if split_of(t) == split] for split in SPLITS[:2])
    if not any(table.relations for table in tables):
        raise WatchogError("The corpus is made, but its training split has no relation to learn.")
    held_out = valid if any(table.relations for table in valid) else None
    train(tables, out, valid=held_out, overwrite=True, **EXTRACTOR_SETTINGS)


def _write_card(
    folder: Path,
    labelled: Path,
    sources: dict[str, list[Path]],
    options: LabelOptions,
    n_problems: int,
) -> None:
    counts = {split: Counter[str]() for split in SPLITS}
    headers = ["Tables", "With a relation", "Annotations", "Unrelated pairs"]

    def counted() -> Iterator[Table]:
        for table in _annotated(labelled):
            sizes = 1, bool(table.relations), len(table.relations), len(table.unrelated)
            counts[split_of(table)].update(dict(zip(headers, sizes, strict=True)))
            yield table

    statistics = statistics_grid(estimate_accuracy(counted(), verdicts=options.verdicts))
    sizes = [[split, *(f"{count[name]:,d}" for name in headers)] for split, count in counts.items()]
    inputs = [[role, path.name] for role, paths in sources.items() for path in paths]
    card = Template((DATA / "card.md").read_text(encoding="utf-8")).substitute(
        sizes=Grid("Sizes", ["Split", *headers], sizes).markdown(),
        statistics=statistics.markdown(),
        sources=Grid("Sources", ["Input", "File"], inputs).markdown(),
        filter=options.filter,
        threshold=options.threshold,
        verdicts=f"{len(read_verdicts(options.verdicts)):,}",
        problems=f"{n_problems:,}",
    )
    rows = [statistics.headers, *statistics.rows]
    _write_tsv((map(for_spreadsheet, row) for row in rows), folder / "statistics.tsv")
    with replacing(folder / "README.md", overwrite=True) as draft:
        draft.write_text(card, encoding="utf-8", errors="replace")
