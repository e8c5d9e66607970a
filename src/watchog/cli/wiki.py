"""`watchog wiki`: from Wikipedia's dumps to a relation corpus and its facts."""

import sys
from logging import getLogger
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from watchog import wiki
from watchog.cli.console import Failures, Overwrite
from watchog.io import input_files, write_records
from watchog.output import check_destination
from watchog.report.grid import print_grids
from watchog.wiki.inputs import files_in

logger = getLogger(__name__)
app = App(name="wiki", help="Build a relation corpus from Wikipedia's tables.")

Files = Annotated[tuple[Path, ...], Parameter(consume_multiple=True)]
Labelling = Annotated[wiki.LabelOptions | None, Parameter(name="*", group="Labelling")]
Running = Annotated[wiki.RunOptions | None, Parameter(name="*", group="Running")]

_SHOWN_PROBLEMS = 100


@app.command
def tables(
    sources: list[str], /, *, out: Path, run: Running = None, overwrite: Overwrite = False
) -> int:
    """Extract the tables of Wikipedia's dumps or pages, with their links and context.

    Parameters
    ----------
    sources
        XML dumps, Enterprise HTML dumps, HTML pages, or folders of them.
    out
        The JSON Lines file to write.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    check_destination(out, overwrite, files_in(sources))
    found = wiki.extract_tables(sources, run=run, on_error=problems)
    logger.info("Wrote %d tables to %s.", write_records(found, out, overwrite=overwrite), out)
    return _status(problems)


@app.command
def label(
    tables: list[str],
    /,
    *,
    out: Path,
    graph: Files = (),
    entity_types: Files = (),
    options: Labelling = None,
    run: Running = None,
    overwrite: Overwrite = False,
) -> int:
    """Label the relations in tables, from a knowledge graph and queries.

    Parameters
    ----------
    tables
        Tables, as `wiki tables` writes them.
    graph
        TSV triples, or dumps of Wikidata, DBpedia or Freebase. Without one, queries alone label.
    out
        The JSON Lines file to write.
    entity_types
        TSV files of entities and their types, or N-Triples.
    """
    problems = Failures(_SHOWN_PROBLEMS)
    _check_out(out, overwrite, tables, [*graph, *entity_types], options)
    labelled = wiki.label_tables(tables, graph, entity_types, options, run=run, on_error=problems)
    logger.info("Wrote %d tables to %s.", write_records(labelled, out, overwrite=overwrite), out)
    return _status(problems)


@app.command
def sample(
    labelled: list[str],
    /,
    *,
    out: Path | None = None,
    verdicts: Files = (),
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
    problems = Failures(_SHOWN_PROBLEMS)
    if out:
        _check_out(out, overwrite, labelled, [*verdicts], None)
        drawn = wiki.draw_sample(
            labelled, size=size, verdicts=verdicts, seed=seed, on_error=problems
        )
        wiki.write_sample(drawn, out, overwrite=overwrite)
        logger.info("Wrote %d annotations to judge to %s.", len(drawn), out)
    else:
        estimates = wiki.estimate_accuracy(labelled, verdicts=verdicts, on_error=problems)
        from watchog.wiki.label.verdicts import statistics_grid  # It needs the extra.

        print_grids([statistics_grid(estimates)], sys.stdout)
    return _status(problems)


@app.command
def triples(
    tables: list[str],
    /,
    *,
    out: Path,
    graph: Files = (),
    entity_types: Files = (),
    model: Path | None = None,
    options: Labelling = None,
    run: Running = None,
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
    _check_out(out, overwrite, tables, [*graph, *entity_types, *filter(None, [model])], options)
    facts = wiki.extract_facts(
        tables, graph, entity_types, options, model=model, run=run, on_error=problems
    )
    counts = wiki.write_facts(facts, out, overwrite=overwrite)
    logger.info("Wrote %d new and %d known facts to %s.", counts["new"], counts["known"], out)
    return _status(problems)


@app.command
def build(
    sources: list[str],
    /,
    *,
    out: Path,
    graph: Files = (),
    entity_types: Files = (),
    train: bool = False,
    options: Labelling = None,
    run: Running = None,
    overwrite: bool = False,
) -> int:
    """Run every step, from dumps to a corpus. Run it again to resume.

    Parameters
    ----------
    sources
        What `wiki tables` reads, or what it wrote.
    graph
        TSV triples, or dumps of Wikidata, DBpedia or Freebase. Without one, queries alone label.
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
    wiki.build_corpus(
        sources,
        out,
        graph,
        entity_types,
        options,
        train=train,
        overwrite=overwrite,
        run=run,
        on_error=problems,
    )
    return _status(problems)


def _check_out(
    out: Path, overwrite: bool, tables: list[str], files: list[Path], options: Labelling
) -> None:
    others = files_in([*files, *(options.files if options else ())])
    check_destination(out, overwrite, [*input_files(tables), *others])


def _status(problems: Failures) -> int:
    if problems.count:
        logger.warning("Files, pages or lines that could not be read: %d.", problems.count)
    return problems.status
