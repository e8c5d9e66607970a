"""More examples of rare types, from unlabelled columns whose header is the type's name."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from watchog.headers import header_key
from watchog.table import Table, present_values
from watchog.training.settings import TrainSettings
from watchog.training.split import label_counts
from watchog.training.targets import find_tasks

logger = logging.getLogger(__name__)


def mined_examples(
    labelled: Sequence[Table],
    validation: Sequence[Table],
    unlabelled: Sequence[Table],
    settings: TrainSettings,
) -> list[Table]:
    """Tables with one typed column each, which bring each type up to `mine_up_to` where they can.

    Their headers are hidden, or the model would learn only that a header is the answer.
    """
    task = find_tasks(labelled, settings.multi_label).get("types")
    # A header gives one label, which would deny a column its others.
    if not unlabelled or task is None or task.multi_label:
        return []
    known, counts = [*labelled, *validation], label_counts(labelled)
    names, mined = _types_by_header(task.names, known), []
    # The unlabelled tables often include the labelled ones.
    seen = {_values(cells) for table in known for cells in table.columns}
    for table in Random(settings.seed).sample(unlabelled, len(unlabelled)):
        for column, header in enumerate(table.headers or ()):
            label = names.get(header_key(header))
            if label is None or counts["types", label] >= settings.mine_up_to:
                continue
            if (values := _values(table.columns[column])) and values not in seen:
                seen.add(values)
                counts["types", label] += 1
                mined.append(Table(table.id, table.columns, types={column: [label]}))
    if mined:
        logger.info(f"Unlabelled columns whose header names a rare type, to learn: {len(mined):,}")
    return mined


def _types_by_header(types: Sequence[str], labelled: Sequence[Table]) -> dict[str, str]:
    """Without any header that two types could have, or that was given another label."""
    meanings = defaultdict(set)
    for name in types:
        # `schema:birthDate` is `birthDate` in a header.
        meanings[header_key(name.rpartition(":")[2])].add(name)
    for table in labelled:
        for column, labels in table.types.items():
            if table.headers and (key := header_key(table.headers[column])) in meanings:
                meanings[key].update(labels)
    return {key: names.pop() for key, names in meanings.items() if key and len(names) == 1}


def _values(cells: list[str]) -> frozenset[str]:
    return frozenset(present_values(cells))
