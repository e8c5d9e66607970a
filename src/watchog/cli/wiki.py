"""`watchog wiki`: from Wikipedia's dumps to a relation corpus and its facts."""

import sys
from collections.abc import Iterable
from logging import getLogger
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from watchog import wiki
from watchog.cli.console import Failures, Overwrite
from watchog.errors import UsageError, WatchogError
from watchog.io import write_records
from watchog.report.grid import Grid, print_grids
from watchog.wiki.label import verdicts as judging
from watchog.wiki.streams import read_whole

logger = getLogger(__name__)
app = App(name="wiki", help="Build a relation corpus from Wikipedia's tables.")

Files = Annotated[list[Path], Parameter(consume_multiple=True)]
MaybeFiles = Annotated[tuple[Path, ...], Parameter(consume_multiple=True)]
Labelling = Annotated[wiki.LabelOptions | None, Parameter(name="*", group="Labelling")]

_SHOWN_PROBLEMS = 100


@app.command
def tables(sources: list[Path], /, *, out: Path, overwrite: Overwrite = False) -> int:
    """Extract the tables of Wikipedia's dumps or pages, with their links and context.

    Parameters
    ----------
    sources
        XML dumps, HTML pages, Enterprise article records, or folders of them.
    out
        The JSON Lines file to write.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    _require_files(sources)
    count = write_records(wiki.extract_tables(sources, on_error=problems), out, overwrite=overwrite)
    logger.info("Wrote %d tables to %s.", count, out)
    return _status(problems)


@app.command
def label(
    tables: list[str],
    /,
    *,
    graph: Files,
    out: Path,
    entity_types: MaybeFiles = (),
    options: Labelling = None,
    overwrite: Overwrite = False,
) -> int:
    """Label the relations in tables, from a knowledge graph and queries.

    Parameters
    ----------
    tables
        Tables, as `wiki tables` writes them.
    graph
        TSV triples, DBpedia or Freebase N-Triples, or a Wikidata JSON dump.
    out
        The JSON Lines file to write.
    entity_types
        TSV files of entities and their types, or N-Triples.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    _require_files([*graph, *entity_types])
    labelled = wiki.label_tables(tables, graph, entity_types, options, on_error=problems)
    logger.info("Wrote %d tables to %s.", write_records(labelled, out, overwrite=overwrite), out)
    return _status(problems)


@app.command
def sample(
    labelled: list[str],
    /,
    *,
    out: Path | None = None,
    verdicts: MaybeFiles = (),
    size: int = 20,
    seed: int = 0,
    overwrite: Overwrite = False,
) -> int:
    """Draw annotations to judge, or estimate accuracy from verdicts.

    Parameters
    ----------
    labelled
        Tables from `wiki label`.
    out
        Draw a sample into this file. Set each line's "correct" to true or false.
    verdicts
        Judged samples. Without --out, print each relation's accuracy; with it, draw others.
    size
        How many annotations to draw for each relation and method.
    seed
        Draws another sample.
    """
    if size < 1:
        raise UsageError("--size must be at least 1.")
    problems = Failures(_SHOWN_PROBLEMS)
    judged, source = judging.read_verdicts(verdicts), read_whole(labelled, problems)
    if out:
        questions = judging.draw_sample(source, size, judged, seed)
        judging.write_sample(questions, out, overwrite=overwrite)
        logger.info("Wrote %d annotations to judge to %s.", len(questions), out)
    else:
        header, *rows = judging.statistics_rows(judging.estimate_accuracy(source, judged))
        print_grids([Grid("Annotations", header, rows, numeric=[2, 3, 4])], sys.stdout)
    return _status(problems)


@app.command
def triples(
    tables: list[str],
    /,
    *,
    out: Path,
    graph: MaybeFiles = (),
    entity_types: MaybeFiles = (),
    model: Path | None = None,
    options: Labelling = None,
    overwrite: Overwrite = False,
) -> int:
    """Write the facts that tables hold, row by row.

    Parameters
    ----------
    tables
        Tables from `wiki label`, or from `wiki tables`, which are labelled first.
    out
        The file to write: .tsv, or .nt for N-Triples.
    graph
        The graph against which facts are marked as new or known.
    entity_types
        TSV files of entities and their types, or N-Triples.
    model
        Take the relations from this trained extractor.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    _require_files([*graph, *entity_types])
    facts = wiki.extract_facts(tables, graph, entity_types, options, model=model, on_error=problems)
    counts = wiki.write_facts(facts, out, overwrite=overwrite)
    logger.info("Wrote %d new and %d known facts to %s.", counts["new"], counts["known"], out)
    return _status(problems)


@app.command
def build(
    sources: list[Path],
    /,
    *,
    graph: Files,
    out: Path,
    entity_types: MaybeFiles = (),
    train: bool = False,
    options: Labelling = None,
    overwrite: bool = False,
) -> int:
    """Run every step, from dumps to a corpus. Run it again to resume.

    Parameters
    ----------
    sources
        What `wiki tables` reads, or what it wrote.
    graph
        TSV triples, DBpedia or Freebase N-Triples, or a Wikidata JSON dump.
    out
        The folder for the splits, statistics, facts and data card.
    entity_types
        TSV files of entities and their types, or N-Triples.
    train
        Also train an extractor on the corpus.
    overwrite
        Redo the steps whose inputs or options have changed.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    _require_files([*sources, *graph, *entity_types])
    wiki.build_corpus(
        sources,
        out,
        graph,
        entity_types,
        options,
        train=train,
        overwrite=overwrite,
        on_error=problems,
    )
    return _status(problems)


def _require_files(paths: Iterable[Path]) -> None:
    """Say so now, and not after hours spent on the files before it."""
    for path in paths:
        if not path.exists():
            raise WatchogError(f"Cannot read {path}: No such file or directory.")


def _status(problems: Failures) -> int:
    if problems.count:
        logger.warning("Files, pages or lines that could not be read: %d.", problems.count)
    return problems.status
