from dataclasses import replace
from random import Random

import numpy as np
import pytest

import watchog
from watchog.model.layout import Layout
from watchog.model.rescoring import Groups, Rescoring
from watchog.model.task import Label, Task
from watchog.table import Relation, Table
from watchog.training.rescoring import count_together, with_rescoring
from watchog.training.validation import Answers

LABELS = [Label("a"), Label("b"), Label("c")]


def rescored(confidences, rescoring):
    """One table's columns, whose page would claim the first label if it had a say."""
    confidences = np.array([[0.97, 0.01, 0.01], *confidences])
    logits = np.log(np.column_stack([confidences, 1 - confidences.sum(axis=1)]))
    layout = Layout.of([Table("t", [[]] * (len(confidences) - 1))])
    groups = Groups.of(layout, np.arange(1, len(confidences))[None])
    return Task(LABELS, rescoring=rescoring).final_confidences([logits], groups)


def test_a_label_that_another_column_has_loses_odds_and_other_keeps_its_share():
    rescoring = Rescoring([], [0, 0, 0], [1, 0, 2])
    odds = np.array([0.5, 0.3, 0.1]) * np.exp(-2 * np.array([0.9, 0.05, 0.01]))
    found = rescored([[0.9, 0.05, 0.01], [0.5, 0.3, 0.1]], rescoring)
    assert found[1] == pytest.approx(0.9 * odds / odds.sum())
    assert found.argmax(axis=1).tolist() == [0, 1]


def test_a_label_that_repeats_in_training_may_repeat():
    rescoring = Rescoring([[0, 0, 50]], [0, 0, 0], [1, 0, 2])
    assert rescored([[0.9, 0.05, 0.01], [0.5, 0.3, 0.1]], rescoring).argmax(axis=1).tolist() == [
        0,
        0,
    ]


def test_labels_seen_together_draw_each_other():
    rescoring = Rescoring([[0, 2, 30], [1, 1, 1]], [0, 0, 0], [1, 1, 0])
    assert rescored([[0.98, 0.005, 0.005], [0.1, 0.45, 0.4]], rescoring)[1].argmax() == 2


def test_a_lone_column_keeps_its_answer():
    rescoring = Rescoring([[0, 2, 30]], [0, 0, 0], [1, 1, 2])
    assert rescored([[0.5, 0.3, 0.1]], rescoring)[0] == pytest.approx([0.5, 0.3, 0.1])


def test_pairs_are_grouped_only_where_they_share_a_subject():
    relations = [Relation(0, 1, "a"), Relation(0, 2, "b"), Relation(0, 3, "b"), Relation(1, 2, "c")]
    table = Table("t", [[]] * 4, relations=relations)
    assert count_together([table] * 2, "relations", Task(LABELS)) == [[0, 1, 2], [1, 1, 2]]


def stays(count, seed):
    """Arrivals and departures look alike, and come in either order."""
    rng, tables = Random(seed), []
    for number in range(count):
        year, days = rng.randint(1990, 2030), [rng.randint(1, 20) for _ in range(4)]
        columns = [
            [f"G-{rng.randrange(999)}" for _ in days],
            [f"{year}-05-{day:02}" for day in days],
            [f"{year}-05-{day + rng.randint(1, 2):02}" for day in days],
        ]
        relations = [Relation(0, 1, "arrival"), Relation(0, 2, "departure")]
        table = Table(f"{seed}-{number}", columns, relations=relations)
        tables.append(table.select_columns(rng.sample(range(3), 3)))
    return tables


@pytest.fixture(scope="module")
def stays_model(tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "stays"
    watchog.train(stays(60, 0), out, valid=stays(30, 1), start="none", epochs=5, wide_rows=4096)
    return watchog.Annotator.load(out)


def test_like_columns_are_told_apart_by_comparing_them(stays_model):
    assert stays_model.tasks["relations"].rescoring.together == [[0, 1, 60]]
    assert watchog.evaluate(stays(30, 2), stays_model)["relations"].micro_f1 > 0.9


def test_a_pair_scores_the_same_whatever_else_is_asked(stays_model):
    scorer, tables = stays_model.scorer, stays(3, 3)
    subjects, objects = np.array([1, 2, 1, 6]), np.array([2, 1, 3, 7])
    together = scorer.relations(scorer.encode(tables), subjects, objects)
    alone = scorer.relations(scorer.encode(tables[:1]), subjects[2:3], objects[2:3])
    assert together[2] == pytest.approx(alone[0], abs=1e-6)


def test_a_table_without_columns_has_no_answers(orders_model, make_orders):
    tables = [replace(make_orders(1)[0].select_columns([]), id="bare"), *make_orders(1)]
    bare, full = watchog.Annotator.load(orders_model).annotate_tables(tables)
    assert (bare.columns, bare.relations) == ([], []) and full.relations


def test_a_label_that_validation_lacks_keeps_its_answers():
    layout = Layout.of([Table("t", [[]])] * 200)
    groups = Groups.of(layout, layout.pages[None] + 1)
    logits = np.tile([2.0, 0, 0, -9], (len(layout), 1))
    answers = Answers([logits], np.tile([1.0, 0, 0, 0], (200, 1)), groups, [])
    training = [Table(label.name, [[]], types={0: [label.name]}) for label in LABELS] * 20
    task = with_rescoring("types", Task(LABELS), [answers], training)
    assert rescored([[0.4, 0.45, 0.1]], task.rescoring).argmax() == 1
