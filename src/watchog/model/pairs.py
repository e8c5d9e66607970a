"""Which pairs of columns to ask about, so that cost stays linear in the number of columns."""

import numpy as np

from watchog.model.arrays import Bools, Floats, Ints, ranks_of
from watchog.model.layout import Layout

MAX_SUBJECTS = 10


def candidate_pairs(layout: Layout, usable: Bools, subject_scores: Floats) -> tuple[Ints, Ints]:
    """Each table's likeliest subjects, paired with each of its other usable rows.

    A table with at most `MAX_SUBJECTS` usable rows gets every pair, in both directions.
    """
    by_score = np.lexsort((-subject_scores, ~usable, layout.table))
    is_subject = usable[by_score] & (ranks_of(layout.sizes) < MAX_SUBJECTS)
    subjects, objects = with_every_row(layout, np.sort(by_score[is_subject]))
    keep = usable[objects] & (subjects != objects)
    return subjects[keep], objects[keep]


def with_every_row(layout: Layout, subjects: Ints) -> tuple[Ints, Ints]:
    """Each subject paired with each row of its table in turn, its own included."""
    table = layout.table[subjects]
    sizes = layout.sizes[table]
    return np.repeat(subjects, sizes), np.repeat(layout.pages[table], sizes) + ranks_of(sizes)
