"""Choosing among labelled examples: which to validate on, and which to keep of too many."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from watchog.table import TASKS, Table


def label_counts(tables: Sequence[Table]) -> Counter[tuple[str, str]]:
    return Counter(
        (task, label)
        for table in tables
        for task in TASKS
        for labels in table.labels(task).values()
        for label in labels
    )


def hold_out(tables: Sequence[Table], share: float, seed: int) -> tuple[list[Table], list[Table]]:
    """Training and validation tables. Training keeps at least half of each label's examples."""
    counts = [label_counts([table]) for table in tables]
    totals, taken = label_counts(tables), Counter[tuple[str, str]]()
    held: set[int] = set()
    for index in Random(seed).sample(range(len(tables)), len(tables)):
        can_spare = all(2 * (taken[key] + n) <= totals[key] for key, n in counts[index].items())
        if len(held) < share * len(tables) and counts[index] and can_spare:
            held.add(index)
            taken.update(counts[index])
    return (
        [table for index, table in enumerate(tables) if index not in held],
        [tables[index] for index in sorted(held)],
    )
