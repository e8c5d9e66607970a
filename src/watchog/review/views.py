"""What the page shows, as JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from watchog.labels.answers import NO, YES, Step
from watchog.privacy import CATEGORIES
from watchog.review.explain import explain
from watchog.review.selection import Question
from watchog.review.session import QUESTION_TASKS, Session
from watchog.table import OTHER, TASKS, is_missing, present_values
from watchog.training.adaptation.pool import Item

type Json = dict[str, Any]

N_SAME_LISTED = 50
"""Of the same column in other tables, how many can be left out of an answer one by one."""
_N_CANDIDATES = 5
_N_ROWS = 20
_N_COLUMNS = 40
_LONGEST_TEXT = 120
_N_VALUE_REASONS = 3
_N_LABELLED = 3
_N_FOUND = 50
_N_SIMILAR = 200
_SIMILAR = 0.6
_WORTH_SHOWING = 0.2
_AGREEMENT_WINDOW = 20


def question(session: Session, asked: Question) -> Json:
    session.read(asked)
    given, same = session.given(asked), session.same_as(asked)
    return {
        "at": _address(session, asked),
        "grid": _grid(session, asked),
        "answer": given.label if given and given.question == asked else None,
        "reverse": given.label if given and given.question != asked else None,
        "candidates": [{"label": x, "confidence": p} for x, p in _candidates(session, asked)],
        "same": [_summary(session, each) for each in same[:N_SAME_LISTED]],
        "n_more_same": len(same[N_SAME_LISTED:]),
        "similar": _similar(session, asked, same),
    }


def reasons(session: Session, asked: Question, label: str) -> Json:
    session.read(asked)
    if asked.task not in TASKS:
        return {"reasons": [], "sentences": _scans_reasons(session, asked), "labelled": []}
    adapter, (table, columns) = session.trainer.fits[asked.task].adapter, asked.item
    found = []
    if label in adapter.names and adapter.task.labels:
        found = explain(session.pool.model, adapter, session.table(table), columns, label)
    weightiest = [reason for reason in found if reason.kind == "value"][:_N_VALUE_REASONS]
    return {
        "reasons": [x._asdict() for x in found if x.kind != "value" or x in weightiest],
        "sentences": [],
        "labelled": _labelled_alike(session, asked),
    }


def values(session: Session, column: Question) -> list[str]:
    """The column's distinct values, whole."""
    session.read(column)
    cells = session.table(column.item.table).columns[column.item.columns[0]]
    return list(dict.fromkeys(present_values(cells)))


def status(session: Session) -> Json:
    last = session.steps[-1] if session.steps else None
    return {
        "revision": session.revision,
        "training": session.trainer.is_busy,
        "failure": session.trainer.failure,
        "undo": last and {"step": last.id, "text": describe(session, last)},
        "categories": CATEGORIES,
        "is_scan": session.scan is not None,
        "tasks": {task: _task_status(session, task) for task in QUESTION_TASKS},
    }


def describe(session: Session, step: Step) -> str:
    """What a step did, as a phrase that can follow "Undo"."""
    if step.rename:
        _, old, new = step.rename
        if new is None:
            return f"deleting {old}"
        return (
            f"renaming {old} to {new}" if step.definitions else f"merging {old} into {_word(new)}"
        )
    if not (answers := step.answers or step.withdrawn):
        return f"describing {step.definitions[0].label.name}"
    asked = [x for answer in answers if (x := session.question_of(answer))]
    n_more = len({each.undirected for each in asked}) - 1
    what = (_title(session, asked[0]) if asked else "a page") + f" and {n_more:,} more" * (
        n_more > 0
    )
    if not step.answers:
        return f"taking back {what}"
    label = answers[0].label
    return f"saving {what} as {_word(label, answers[0].task)}" if label else f"skipping {what}"


def find(session: Session, task: str, text: str) -> list[Json]:
    """The columns that have every word in their header, table's id, label or first values."""
    queue = session.queues.get(task if task == "privacy" else "types")
    return _found(session, queue.questions if queue else [], text)


def history(session: Session, text: str, only_skipped: bool) -> list[Json]:
    """The answers in force that have every word, the newest first."""
    answers = (given for each in session.answers.values() for given in each.values())
    wanted = [given for given in answers if not (only_skipped and given.label)]
    wanted.sort(key=lambda given: -given.step.id)
    return _found(session, (given.question for given in wanted), text)


def own_labels(session: Session) -> list[Json]:
    counts = {task: Counter(session.labels(task).values()) for task in TASKS}
    return [
        vars(label) | {"task": task, "category": category, "n_answers": counts[task][label.name]}
        for each in TASKS
        for task, label, category in session.own_labels(each).values()
    ]


def _task_status(session: Session, task: str) -> Json:
    queue, n_labelled = session.queues.get(task), session.n_labelled(task)
    counts = {
        "n_labelled": n_labelled,
        "n_skipped": len(session.answers[task]) - n_labelled,
        "n_open": int(np.count_nonzero(queue.worth[queue.is_open])) if queue else 0,
    }
    if task not in TASKS:
        return counts
    own, steps = session.own_labels(task), [x for x in session.agreed.values() if x[0] == task]
    agreed = [was_first_choice for *_, was_first_choice in steps]
    return counts | {
        "vocabulary": [
            {"name": name, "description": x.description, "parent": x.parent, "own": name in own}
            for name, x in session.vocabulary(task).items()
        ],
        "named": list(session.trainer.named_shares[task].items()),
        "agreement": [
            (n_labels, fmean(agreed[max(0, end - _AGREEMENT_WINDOW) : end]))
            for end, (_, n_labels, _) in enumerate(steps, start=1)
        ],
    }


def _candidates(session: Session, asked: Question) -> Sequence[tuple[str, float | None]]:
    if asked.task in TASKS:
        return session.candidates(asked.item)[:_N_CANDIDATES]
    if session.scan and (confidence := session.scan.joins.get(asked)) is not None:
        return [(YES, confidence), (NO, 1 - confidence)]
    given = session.given(asked)
    category = [(given.label, None)] if given and given.label in CATEGORIES else []
    return [(YES, None), (NO, None), *category]


def _scans_reasons(session: Session, asked: Question) -> list[str]:
    if asked.key:
        own, key = (_rows(session, item) for item in (asked.item, asked.key))
        shared = f"Of its {len(own):,} values that were read, {len(own & key):,} are among the "
        return [f"{shared}{len(key):,} read from the key."]
    if not (finding := session.scan and session.scan.finding(asked.item)):
        return []
    privacy = finding.privacy
    categories = f" ({', '.join(privacy.categories)})" if privacy.categories else ""
    return [f"The scan's verdict is {privacy.verdict}{categories}.", *privacy.reasons]


def _rows(session: Session, item: Item) -> set[tuple[str, ...]]:
    rows = zip(*(session.table(item.table).columns[x] for x in item.columns), strict=False)
    return {row for row in rows if not any(map(is_missing, row))}


def _grid(session: Session, asked: Question) -> Json:
    """A pair's columns come first, so that both are in view however far apart they are."""
    (number, focus), table = asked.item, session.table(asked.item.table)
    width = len(table.columns)
    nearest = sorted(range(width), key=lambda i: min(abs(i - x) for x in focus))
    shown = sorted(nearest[:_N_COLUMNS])
    if asked.key:
        columns = _columns(session, asked.item, focus, ["subject"] * len(focus))
        columns += _columns(session, asked.key, asked.key.columns, ["object"] * len(focus))
    else:
        if len(focus) == 2:
            shown = [*focus, *(index for index in shown if index not in focus)]
        roles = dict(zip(focus, ("subject", "object"), strict=False))
        columns = _columns(session, asked.item, shown, [roles.get(index) for index in shown])
    unreadable = session.scan.unreadable if session.scan else {}
    problems = (unreadable.get(item.table) for item in asked[1:] if item)
    return {
        "n_rows": table.n_rows,
        "headers": [_header(session, number, index) for index in range(width)],
        "columns": columns,
        "problem": next(filter(None, problems), None),
    }


def _columns(
    session: Session, focus: Item, shown: Sequence[int], roles: Sequence[str | None]
) -> list[Json]:
    """Some of a table's columns, in the first rows where those of `focus` have values."""
    table = session.table(focus.table)
    cells = zip(*(table.columns[index] for index in focus.columns), strict=False)
    filled = (i for i, row in enumerate(cells) if not any(map(is_missing, row)))
    rows = list(islice(filled, _N_ROWS)) or range(_N_ROWS)
    adapter = session.trainer.fits["types"].adapter
    questions = [Question("types", Item(focus.table, (index,))) for index in shown]
    guesses = adapter.predict(session.pool.features([x.item for x in questions])).chosen
    return [
        {
            "at": _address(session, each),
            "role": role,
            "cells": [_short(cells[i]) for i in rows if i < len(cells)],
            "answer": (given := session.given(each)) and given.label,
            "guess": adapter.names[guess] if guess >= 0 else None,
        }
        for each, role, guess, cells in zip(
            questions, roles, guesses, (table.columns[index] for index in shown), strict=True
        )
    ]


def _similar(session: Session, asked: Question, same: Sequence[Question]) -> list[Json]:
    """The open questions that are so like this one that one answer may do for all."""
    if (sample := session.pool.samples.get(asked.task)) is None:
        return []
    features = session.pool.features([asked.item])
    likeness = sample.kernel.cosines(sample.features, features, sample.lengths)[:, 0]
    alike = np.flatnonzero(likeness >= _SIMILAR)
    listed, similar = {asked.undirected, *same}, list[Json]()
    for index in alike[np.argsort(-likeness[alike], kind="stable")]:
        other = Question(asked.task, sample.items[index])
        if other.undirected not in listed and not session.given(other):
            listed.add(other.undirected)
            similar.append(_summary(session, other) | {"likeness": float(likeness[index])})
        if len(similar) == _N_SIMILAR:
            break
    return similar


def _labelled_alike(session: Session, asked: Question) -> list[Json]:
    learnt = session.trainer.fits[asked.task].training_set.labels
    others = [Question(asked.task, x) for x in learnt if x not in (asked.item, asked.item.reversed)]
    if not others or (sample := session.pool.samples.get(asked.task)) is None:
        return []
    features = session.pool.features([other.item for other in others])
    likeness = sample.kernel.cosines(features, session.pool.features([asked.item]))[:, 0]
    return [
        _summary(session, others[index]) | {"likeness": float(likeness[index])}
        for index in np.argsort(-likeness)[:_N_LABELLED]
        if likeness[index] >= _WORTH_SHOWING
    ]


def _found(session: Session, questions: Iterable[Question], text: str) -> list[Json]:
    words = text.casefold().split()

    def matches(each: Question) -> bool:
        table, given = session.table(each.item.table), session.given(each)
        said = _word(given.label, each.task) if given else ""
        texts = [table.id, _title(session, each), said, *table.columns[each.item.columns[0]][:5]]
        haystack = " ".join(texts).casefold()
        return all(word in haystack for word in words)

    return [_summary(session, each) for each in islice(filter(matches, questions), _N_FOUND)]


def _summary(session: Session, asked: Question) -> Json:
    table, given = session.table(asked.item.table), session.given(asked)
    distinct = dict.fromkeys(present_values(table.columns[asked.item.columns[-1]][:50]))
    return {
        "at": _address(session, asked),
        "title": _title(session, asked),
        "samples": list(map(_short, islice(distinct, 4))),
        "said": given and _word(given.label, asked.task),
        "taken_at": given and given.step.taken_at,
    }


def _address(session: Session, asked: Question) -> Json:
    """Ids and headers find the question again after a restart has numbered the tables anew."""
    key = asked.key and item_address(session, asked.key)
    return {"task": asked.task, **item_address(session, asked.item), "key": key}


def item_address(session: Session, item: Item) -> Json:
    headers = [_header(session, item.table, column) for column in item.columns]
    return {**item._asdict(), "id": session.table(item.table).id, "headers": headers}


def _title(session: Session, asked: Question) -> str:
    (table, columns), key = asked.item, asked.key
    headers = [_header(session, table, column) for column in columns]
    if key is None:
        return " → ".join(headers)
    to = ", ".join(_header(session, key.table, column) for column in key.columns)
    name = session.table(key.table).name or session.table(key.table).id
    return f"{', '.join(headers)} → {name}.{to}"


def _header(session: Session, table: int, column: int) -> str:
    headers = session.table(table).headers
    return (_short(headers[column]) if headers else "") or f"#{column}"


def _word(label: str | None, task: str = "types") -> str:
    """An answer as the page words it."""
    if label is None:
        return "skipped"
    if task == "privacy":
        return {YES: "personal", NO: "not personal"}.get(label, f"personal ({label})")
    if task == "joins":
        return "a join" if label == YES else "no join"
    return "none" if label == OTHER else label


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
