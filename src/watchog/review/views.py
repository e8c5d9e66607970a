"""What the page shows, as JSON."""

from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from watchog.review.desk import Desk
from watchog.review.explain import explain
from watchog.review.pool import Item
from watchog.table import OTHER, TASKS, Table, is_missing, present_values

Json = dict[str, Any]

_N_CANDIDATES = 5
_N_ROWS = 20
_N_COLUMNS = 40
_LONGEST_TEXT = 120
_N_VALUE_REASONS = 3
_N_LABELLED = 3
_N_FOUND = 50
_GROUP_SIZE = 200
_GROUP_LIKENESS = 0.6
_WORTH_SHOWING = 0.2
_AGREEMENT_WINDOW = 20


def question(desk: Desk, item: Item) -> Json:
    vocabulary, said = desk.vocabulary(item.task), desk.said.get(item.key)
    # A label that was just taken back stays in the model until the next round.
    ranked = [x for x in desk.candidates(item) if x[0] in vocabulary or x[0] == OTHER]
    return {
        **item._asdict(),
        "grid": _grid(desk, item),
        "answer": said.label if said and said.item == item else None,
        "candidates": [{"label": x, "confidence": p} for x, p in ranked[:_N_CANDIDATES]],
        "group": _group(desk, item),
    }


def reasons(desk: Desk, item: Item, label: str) -> Json:
    extension, table = desk.trainer.lessons[item.task].extension, desk.pool.tables[item.table]
    found = []
    if label in extension.names and extension.task.labels:
        found = explain(desk.pool.model, extension, table, item.columns, label)
    values = [reason for reason in found if reason.kind == "value"][:_N_VALUE_REASONS]
    shown = [reason for reason in found if reason.kind != "value" or reason in values]
    return {"reasons": [x._asdict() for x in shown], "labelled": _labelled_alike(desk, item)}


def status(desk: Desk) -> Json:
    trainer = desk.trainer
    return {
        "training": trainer.is_busy,
        "failure": trainer.failure,
        "can_undo": bool(desk.steps),
        "tasks": {task: _task_status(desk, task) for task in TASKS},
    }


def search(desk: Desk, text: str) -> list[Json]:
    """The columns that have every word in their header, table's id, label or first values."""
    words = text.casefold().split()

    def matches(item: Item) -> bool:
        table, said = desk.pool.tables[item.table], desk.said.get(item)
        texts = [table.id, _header(table, *item.columns), (said and said.label) or ""]
        haystack = " ".join(texts + table.columns[item.columns[0]][:5]).casefold()
        return all(word in haystack for word in words)

    found = islice(filter(matches, desk.pool.questions["types"].items), _N_FOUND)
    return [_summary(desk, item) for item in found]


def _task_status(desk: Desk, task: str) -> Json:
    questions, built_in = desk.pool.questions.get(task), desk.pool.model.tasks[task].names
    steps = [step for step in desk.steps if step.item.task == task and step.agreed is not None]
    agreed = [bool(step.agreed) for step in steps]
    return {
        "n_labelled": len(desk.labels(task)),
        "n_questions": len(questions.items) if questions else 0,
        "vocabulary": [
            {"name": name, "description": label.description, "own": name not in built_in}
            for name, label in desk.vocabulary(task).items()
        ],
        "named": list(desk.trainer.named_shares[task].items()),
        "agreement": [
            (step.n_labels, fmean(agreed[max(0, end - _AGREEMENT_WINDOW) : end]))
            for end, step in enumerate(steps, start=1)
        ],
    }


def _grid(desk: Desk, item: Item) -> Json:
    table = desk.pool.tables[item.table]
    width, focus = len(table.columns), [table.columns[column] for column in item.columns]
    nearest = sorted(range(width), key=lambda i: min(abs(i - x) for x in item.columns))
    shown = sorted(nearest[:_N_COLUMNS])
    filled = (i for i, row in enumerate(zip(*focus, strict=False)) if not any(map(is_missing, row)))
    rows = list(islice(filled, _N_ROWS)) or list(range(_N_ROWS))
    extension = desk.trainer.lessons["types"].extension
    items = [Item(item.table, (column,)) for column in shown]
    confidences = extension.confidences(desk.pool.evidence(items))
    columns = []
    for each, row in zip(items, confidences, strict=True):
        cells, said = table.columns[each.columns[0]], desk.said.get(each)
        is_named = row[:-1].max(initial=0) >= extension.task.calibration.threshold
        columns.append(
            {
                "index": each.columns[0],
                "header": _header(table, *each.columns),
                "cells": [cells[i][:_LONGEST_TEXT] for i in rows if i < len(cells)],
                "answer": said and said.label,
                "guess": extension.names[row[:-1].argmax()] if is_named else None,
            }
        )
    return {"id": table.id, "n_rows": table.n_rows, "width": width, "columns": columns}


def _group(desk: Desk, item: Item) -> list[Json]:
    """The unlabelled items that are so like this one that one answer may do for all."""
    questions = desk.pool.questions.get(item.task)
    if questions is None:
        return []
    evidence = desk.pool.evidence([item])
    likeness = questions.kernel.cosines(questions.evidence, evidence, questions.lengths)[:, 0]
    alike = np.flatnonzero(likeness >= _GROUP_LIKENESS)
    group: dict[Item, Json] = {}
    for index in alike[np.argsort(-likeness[alike], kind="stable")]:
        other = questions.items[index]
        if other.key not in desk.said and other.key != item.key and other.key not in group:
            group[other.key] = _summary(desk, other) | {"likeness": float(likeness[index])}
        if len(group) == _GROUP_SIZE:
            break
    return list(group.values())


def _labelled_alike(desk: Desk, item: Item) -> list[Json]:
    others = [other for other in desk.labels(item.task) if other.key != item.key]
    if not others or item.task not in desk.pool.questions:
        return []
    kernel = desk.pool.questions[item.task].kernel
    likeness = kernel.cosines(desk.pool.evidence(others), desk.pool.evidence([item]))[:, 0]
    return [
        _summary(desk, others[index]) | {"likeness": float(likeness[index])}
        for index in np.argsort(-likeness)[:_N_LABELLED]
        if likeness[index] >= _WORTH_SHOWING
    ]


def _summary(desk: Desk, item: Item) -> Json:
    table, said = desk.pool.tables[item.table], desk.said.get(item.key)
    values = dict.fromkeys(present_values(table.columns[item.columns[-1]][:50]))
    return {
        **item._asdict(),
        "id": table.id,
        "header": " → ".join(_header(table, column) for column in item.columns),
        "samples": [value[:_LONGEST_TEXT] for value in islice(values, 4)],
        "answer": said and said.label,
    }


def _header(table: Table, column: int) -> str:
    return (table.headers[column][:_LONGEST_TEXT] if table.headers else "") or f"#{column}"
