"""`watchog train --extend`: a model that keeps its labels, and gains those of labelled tables."""

from collections.abc import Iterable, Sequence

from watchog.errors import UsageError, WatchogError
from watchog.io import Source, read_tables
from watchog.labels.export import read_definitions
from watchog.labels.files import read_labelled
from watchog.model.first_row import settle_first_rows
from watchog.model.folder import ModelFolder
from watchog.table import OTHER, PAGE, TASKS, Table
from watchog.training.adaptation.frozen import FrozenModel
from watchog.training.adaptation.pool import Item, Pool

_MOST_UNLABELLED_COLUMNS = 20_000


def extend_model(
    origin: ModelFolder, labelled: Source, unlabelled: Source | None = None
) -> ModelFolder:
    """In labelled tables `other` means none of *their* labels, so the model's answer stands."""
    # One answer in a review of a scan can cover many tables, of which only headers were stored.
    tables = [table for table in read_labelled(labelled) if any(table.columns)]
    definitions = read_definitions(labelled)
    labels = _labels(tables)
    taught = {item: label for item, label in labels.items() if label != OTHER}
    if not taught:
        raise WatchogError("There is nothing to add: no column with rows has a label but `other`.")
    tasks = [task for task in TASKS if any(item.task == task for item in taught)]
    if unlabelled is not None:
        tables += _first_tables(read_tables(unlabelled))
    tables = settle_first_rows(tables)
    pool, adapters = Pool(FrozenModel(origin), dict(enumerate(tables)), tasks), {}
    for task in tasks:
        adapters[task] = pool.fit(
            task,
            {item: label for item, label in taught.items() if item.task == task},
            definitions,
            unchanged=[item for item in labels if item.task == task and item not in taught],
        )
    return pool.extended_model(adapters, taught, definitions, "train --extend")


def _labels(tables: Sequence[Table]) -> dict[Item, str]:
    labels = {}
    for number, table in enumerate(tables):
        found = {pair: [OTHER] for pair in table.unrelated} | table.labels("relations")
        for columns, names in (found | table.labels("types")).items():
            if len(set(names)) > 1:
                raise UsageError(
                    f"{table.id} has several labels for one column or pair, and --extend takes one."
                )
            if PAGE in columns and names[0] != OTHER:
                raise UsageError(f"{table.id} relates its page to a column: --extend cannot.")
            if PAGE not in columns:
                labels[Item(number, columns)] = names[0]
    return labels


def _first_tables(tables: Iterable[Table]) -> Iterable[Table]:
    n_columns = 0
    for table in tables:
        yield table
        if (n_columns := n_columns + len(table.columns)) >= _MOST_UNLABELLED_COLUMNS:
            return
