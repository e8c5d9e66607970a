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
    subjects = np.sort(by_score[is_subject])
    table = layout.table[subjects]
    objects = np.repeat(layout.pages[table], layout.sizes[table]) + ranks_of(layout.sizes[table])
    subjects = np.repeat(subjects, layout.sizes[table])
    keep = usable[objects] & (subjects != objects)
    return subjects[keep], objects[keep]
