"""Choosing among labelled examples: which to validate on, and which few to learn from.

The two ways of keeping a few are those of the Watchog paper's section 5.1.1.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from watchog.table import TASKS, Table

Example = tuple[int, tuple[int, ...]]
"""A table's position, and a column or a pair of columns in it."""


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


def sample_uniformly(tables: Sequence[Table], task: str, share: float, seed: int) -> list[Table]:
    """One example of each class, and then random ones until `share` of all are kept."""
    rng, by_class = Random(seed), _examples_by_class(tables, task)
    examples = sorted({example for members in by_class.values() for example in members})
    kept = {rng.choice(members) for members in by_class.values()}
    rest = [example for example in examples if example not in kept]
    kept.update(rng.sample(rest, max(round(share * len(examples)) - len(kept), 0)))
    return _keeping(tables, kept)


def sample_balanced(tables: Sequence[Table], task: str, count: int, seed: int) -> list[Table]:
    """`count` examples of each class, or all of a class that has fewer."""
    rng = Random(seed)
    kept = {
        example
        for members in _examples_by_class(tables, task).values()
        for example in rng.sample(members, min(count, len(members)))
    }
    return _keeping(tables, kept)


def _examples_by_class(tables: Sequence[Table], task: str) -> dict[str, list[Example]]:
    by_class = defaultdict(list)
    for position, table in enumerate(tables):
        for columns, labels in table.labels(task).items():
            for label in labels:
                by_class[label].append((position, columns))
    return by_class


def _keeping(tables: Sequence[Table], kept: set[Example]) -> list[Table]:
    """The tables that keep a label, whole, with those labels alone."""
    return [
        replace(
            tables[position],
            types={c: x for c, x in tables[position].types.items() if (position, (c,)) in kept},
            relations=[r for r in tables[position].relations if (position, r[:2]) in kept],
            possible_types={},
            unrelated=[],
            evidence=[],
        )
        for position in sorted({position for position, _ in kept})
    ]
