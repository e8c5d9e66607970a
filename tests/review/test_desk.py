from dataclasses import replace

import numpy as np
import pytest

import watchog
from watchog.labels import LabelStore
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.review import views
from watchog.review.adapting.frozen import FrozenModel
from watchog.review.desk import Desk
from watchog.review.pool import Item
from watchog.review.sample import sample_tables
from watchog.review.selection import usefulness
from watchog.table import Table


@pytest.fixture
def open_desk(tmp_path):
    def make(tables, fresh=False):
        model = FrozenModel(ModelFolder.read(None), fresh=fresh)
        return Desk(tables, model, LabelStore(tmp_path / "my.labels", create=True))

    return make


def saved(desk, path):
    desk.trainer.save(path, overwrite=False).result()
    return watchog.Annotator.load(path)


def test_close_calls_and_rare_labels_are_worth_most():
    confidences = np.array([[0.9, 0.1, 0], [0.5, 0.5, 0], [0.2, 0, 0.8]])
    names, answers = ["a", "b", "other"], ["a"] * 4 + ["b"] * 4 + ["other"]
    types, relations = (usefulness(x, confidences, names, answers) for x in ("types", "relations"))
    assert types == pytest.approx([0.2 * 0.5, 1 * 0.5, 0.8 * 0.9])
    assert relations == pytest.approx([0.2 * 0.5, 1 * 0.5, 0.4 * 0.9])


def test_from_no_labels_the_first_questions_find_every_type(open_desk, make_orders, tmp_path):
    tables = make_orders(30)
    desk = open_desk(tables, fresh=True)
    for _ in range(7):
        item = desk.next_item("types")
        desk.answer([item], Label(tables[item.table].types[item.columns[0]][0]))
        desk.trainer.wait()
    annotator = saved(desk, tmp_path / "model")
    assert annotator.tasks["types"].names == ["colour", "cost", "mailbox", "order_code"]
    assert watchog.evaluate(make_orders(10, seed=1), annotator)["types"].macro_f1 == 1
    # The store is labelled data as it stands.
    assert watchog.evaluate(desk.store.path, annotator)["types"].n_examples == 7


@pytest.mark.parametrize("fresh", [False, True])
def test_a_new_relation_is_found_in_its_direction_even_in_a_wide_table(
    lake, open_desk, tmp_path, fresh
):
    desk = open_desk(list(watchog.read_tables(lake)), fresh)
    desk.answer([Item(table, (4, 0)) for table in range(3)], Label("total-order"))
    annotator, unseen = saved(desk, tmp_path / "model"), next(watchog.read_tables("unseen.csv"))
    for order in ([3, 0, 4, 2, 1], [1, 2, 3] * 4 + [0, 4]):
        relations = annotator.annotate(unseen.select_columns(order)).relations
        found = [pair[:2] for pair in relations if pair.relation == "total-order"]
        assert found == [(order.index(4), order.index(0))]


def test_undo_brings_back_the_earlier_answer_and_forgets_a_new_label(lake, open_desk, tmp_path):
    desk, item = open_desk(list(watchog.read_tables(lake))), Item(0, (0,))
    desk.answer([item], Label("first"))
    desk.answer([item, Item(1, (0,))], Label("second"))
    assert desk.undo() == item
    assert desk.labels("types") == {item: "first"}
    assert [table.types for table in desk.store.read().tables()] == [{0: ["first"]}]
    assert "second" not in desk.vocabulary("types")
    assert "second" not in saved(desk, tmp_path / "model").tasks["types"].names


def test_answers_about_tables_that_are_gone_are_still_learnt(lake, open_desk, tmp_path):
    desk = open_desk(list(watchog.read_tables(lake)))
    desk.answer([Item(table, (0,)) for table in range(5)], Label("order_code"))
    later = open_desk([Table("t", [["red", "blue"]], ["colour"])])
    assert later.next_item("types") == Item(0, (0,))
    assert saved(later, tmp_path / "model").annotate("unseen.csv").columns[0].type == "order_code"


def test_the_reasons_single_out_the_telling_word_and_value(open_desk):
    years = Table("years", [["34", "51", "27", "45"]], ["the age"])
    mixed = Table("mixed", [["ann@example.org", "x", "y"]])
    desk = open_desk([years, mixed])
    for item, label, kind, text in [
        (Item(0, (0,)), "age", "header", "age"),
        (Item(1, (0,)), "email", "value", "ann@example.org"),
    ]:
        reasons = [x for x in views.reasons(desk, item, label)["reasons"] if x["kind"] == kind]
        assert reasons[0]["text"] == text
        assert reasons[0]["weight"] > 0.5


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("columns", [[["a"]], [["a", "b"], [], ["1"]], [["7"]] * 150])
def test_odd_tables_can_be_reviewed(open_desk, tmp_path, columns, fresh):
    desk = open_desk([Table("odd", columns), Table("none", [])], fresh)
    for task in ("types", "relations"):
        for name in ("other", "mine"):
            if item := desk.next_item(task):
                best = views.question(desk, item)["candidates"][0]
                assert 0 < best["confidence"] <= 1
                assert all(
                    np.isfinite(x["weight"]) for x in views.reasons(desk, item, name)["reasons"]
                )
                desk.answer([item], Label(name))
                desk.trainer.wait()
    assert views.status(desk)["failure"] is None


def test_a_lake_is_sampled_and_a_store_in_it_is_no_table(lake):
    LabelStore(lake / "labels.db", create=True)
    assert len(sample_tables([lake, lake], None, 1000, None)) == 5
    assert len(sample_tables(lake, None, 10, None)) == 2


def test_a_multi_label_model_is_refused_unless_its_labels_are_left_out():
    folder = ModelFolder.read(None)
    folder = replace(folder, tasks={"types": replace(folder.tasks["types"], multi_label=True)})
    with pytest.raises(watchog.WatchogError, match="multi-label"):
        FrozenModel(folder)
    assert FrozenModel(folder, fresh=True).tasks["types"].labels == []
