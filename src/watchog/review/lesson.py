"""One round of training: from the answers so far to a model, and its view of every question."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from watchog import __version__
from watchog.model.arrays import Floats
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.review.adapting.extend import Extension, teach
from watchog.review.adapting.graft import graft
from watchog.review.adapting.kernel import Kernel
from watchog.review.pool import Item, Pool
from watchog.review.selection import usefulness
from watchog.table import OTHER


@dataclass(frozen=True)
class Lesson:
    """What one task has learnt."""

    labels: dict[Item, str]
    extension: Extension
    worth: Floats
    """For each of the task's questions, how much its answer would teach."""
    named_share: float
    """The share of the questions on which the model does not abstain."""

    @classmethod
    def learn(
        cls, pool: Pool, task: str, labels: dict[Item, str], definitions: Mapping[str, Label]
    ) -> Lesson:
        extension = _teach(pool, task, labels, definitions)
        if task not in pool.questions:
            return cls(labels, extension, np.zeros(0), 0.0)
        confidences = extension.confidences(pool.questions[task].evidence)
        worth = usefulness(task, confidences, extension.names, list(labels.values()))
        best = confidences[:, :-1].max(axis=1, initial=0)
        share = np.mean(best >= extension.task.calibration.threshold)
        return cls(labels, extension, worth, float(share))


def _teach(
    pool: Pool, name: str, labels: dict[Item, str], definitions: Mapping[str, Label]
) -> Extension:
    task, questions = pool.model.tasks[name], pool.questions.get(name)
    if not labels:
        return Extension.unchanged(task)
    rivals = []
    if name == "relations":
        rivals = [x for pair, label in labels.items() if label != OTHER for x in pool.rivals(pair)]
        # A relation holds in one direction only.
        labels = labels | {pair.reversed: OTHER for pair in labels}
    examples = pool.evidence(list(labels))
    # A bare encoder has no answers to keep about columns. About pairs, `other` is mostly right.
    unlabelled = questions.evidence if questions and (task.labels or name == "relations") else None
    kernel = questions.kernel if questions else Kernel(examples)
    rivals = [pair for pair in dict.fromkeys(rivals) if pair not in labels]
    anchors = pool.evidence(rivals) if rivals else None
    return teach(task, kernel, examples, list(labels.values()), unlabelled, anchors, definitions)


def taught_model(pool: Pool, lessons: Mapping[str, Lesson]) -> tuple[ModelFolder, str]:
    """The model with these lessons in it, and its card."""
    origin = pool.model.folder.facts
    facts = {
        "command": "review",
        "watchog_version": __version__,
        "tables": len({item.table for lesson in lessons.values() for item in lesson.labels}),
        "start": f"a model made by `watchog {origin['command']}`",
        "answers": {task: len(lesson.labels) for task, lesson in lessons.items()},
    }
    related = [pair for pair, label in lessons["relations"].labels.items() if label != OTHER]
    subjects = pool.rows(related)[0] if related else np.zeros(0, int)
    extensions = {task: lesson.extension for task, lesson in lessons.items()}
    folder = graft(pool.encoding, extensions, subjects, facts)
    card = [
        "# Watchog model\n",
        f"Made by `watchog review` (version {facts['watchog_version']}) from {facts['start']}.",
        "Its calibration is that model's, and was not checked on the new labels.\n",
        "| Task | Labels | New labels | Answers learnt from |\n|---|---|---|---|",
        *(
            f"| {name} | {len(task.labels)} "
            f"| {len(task.labels) - len(pool.model.tasks[name].labels)} "
            f"| {len(lessons[name].labels)} |"
            for name, task in folder.tasks.items()
        ),
    ]
    return folder, "\n".join(card) + "\n"
