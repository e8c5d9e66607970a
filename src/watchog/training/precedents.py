"""Fitting precedents: kernel ridge regression over the encoder that training started from.

That encoder has not been drawn toward the labels, so it still tells apart what they share.
"""

from collections.abc import Sequence

import numpy as np

from watchog.model.folder import ModelFolder
from watchog.model.layout import Layout, in_batches
from watchog.model.precedents import Precedents, keys_of, likeness
from watchog.model.scorer import Scorer
from watchog.model.task import Task
from watchog.table import PAGE, Table
from watchog.training.fitting import KernelRidge, fair_share
from watchog.training.members import keeps_order
from watchog.training.settings import TrainSettings
from watchog.training.targets import examples_of
from watchog.training.validation import Answers
from watchog.training.views import validation_views

MAX_PRECEDENTS = 9000
"""Fitting takes time with the cube of this."""
_RIDGE = 0.1
_LOGIT_SCALE = 10


def precedents_companion(
    origin: ModelFolder, tasks: dict[str, Task], tables: Sequence[Table], settings: TrainSettings
) -> ModelFolder:
    """The encoder of `origin`, with the labelled columns of `tables` as its only head."""
    views, ordered = validation_views(tables, settings), keeps_order(tasks, settings)
    folder, layout = origin.encoder_only(), Layout.of(views)
    scorer = Scorer(folder)
    vectors = np.concatenate([scorer.encode(batch).vectors for batch in in_batches(views)])
    examples = examples_of(views, layout, tasks)["types"]
    kept = fair_share(examples.targets.argmax(axis=1), MAX_PRECEDENTS)
    targets = examples.targets[kept] / examples.targets[kept].sum(axis=1, keepdims=True)

    centre = vectors[layout.column != PAGE].mean(axis=0)
    keys = keys_of(vectors - centre, layout, ordered)[examples.rows[0, kept]]
    votes = KernelRidge(likeness(keys, keys), _RIDGE).coefficients(_LOGIT_SCALE * targets)
    precedents = Precedents(centre, np.array(ordered), keys, votes)
    return folder.with_tensors(folder.tensors() | precedents.tensors())


def joined_by(companion: ModelFolder, answers: Sequence[Answers]) -> list[Answers]:
    """The answers for types, with the companion's logits after the networks'."""
    scorer = Scorer(companion)
    return [
        each._replace(logits=each.logits + scorer.type_logits(scorer.encode(each.tables)))
        for each in answers
    ]
