import shutil
import sqlite3
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import watchog
from watchog.labels import LabelStore
from watchog.labels.answers import Definition
from watchog.model.folder import ModelFolder
from watchog.model.task import Label
from watchog.review import views
from watchog.review.selection import Question, usefulness
from watchog.review.session import Session
from watchog.review.sources import sample_tables
from watchog.review.trainer import Destination
from watchog.table import Table
from watchog.training.adaptation.frozen import FrozenModel
from watchog.training.adaptation.pool import Item


def about(table, *columns):
    return Question("types" if len(columns) == 1 else "relations", Item(table, columns))


def give(session, questions, name, **facts):
    """Answer, making the label if need be."""
    task = questions[0].task
    is_new = name not in ("other", *session.vocabulary(task))
    session.answer(questions, name, Definition(task, Label(name, **facts)) if is_new else None)


def saved(session):
    return watchog.Annotator(session.trainer.model().result())


def test_close_calls_and_rare_labels_are_worth_most():
    confidences = np.array([[0.9, 0.1, 0], [0.5, 0.5, 0], [0.2, 0, 0.8]])
    names, answers = ["a", "b", "other"], ["a"] * 4 + ["b"] * 4 + ["other"]
    types, relations = (usefulness(x, confidences, names, answers) for x in ("types", "relations"))
    assert types == pytest.approx([0.2 * 0.5, 1 * 0.5, 0.8 * 0.9])
    assert relations == pytest.approx([0.2 * 0.5, 1 * 0.5, 0.4 * 0.9])


def test_from_no_labels_the_first_questions_find_every_type(open_session, make_orders):
    tables = make_orders(30)
    session = open_session(tables, fresh=True)
    for _ in range(9):
        question = session.next_question("types")
        give(session, [question], tables[question.item.table].types[question.item.columns[0]][0])
        session.trainer.wait()
    annotator = saved(session)
    assert annotator.tasks["types"].names == ["colour", "cost", "mailbox", "order_code"]
    assert watchog.evaluate(make_orders(10, seed=1), annotator)["types"].macro_f1 == 1
    # The store is labelled data as it stands.
    assert watchog.evaluate(session.store.path, annotator)["types"].n_examples == 9


@pytest.mark.parametrize("fresh", [False, True])
def test_a_new_relation_is_found_in_its_direction_even_in_a_wide_table(lake, open_session, fresh):
    session = open_session(list(watchog.read_tables(lake)), fresh)
    give(session, [about(table, 4, 0) for table in range(3)], "total-order")
    annotator, unseen = saved(session), next(watchog.read_tables("unseen.csv"))
    for order in ([3, 0, 4, 2, 1], [1, 2, 3] * 4 + [0, 4]):
        relations = annotator.annotate(unseen.select_columns(order)).relations
        found = [pair[:2] for pair in relations if pair.relation == "total-order"]
        assert found == [(order.index(4), order.index(0))]


def test_undo_brings_back_the_earlier_answer_and_forgets_a_new_label(lake, open_session):
    session = open_session(list(watchog.read_tables(lake)))
    give(session, [about(0, 0)], "first")
    give(session, [about(0, 0), about(1, 0)], "second")
    assert views.describe(session, session.undo()) == "saving order_ref and 1 more as second"
    assert session.labels("types") == {Item(0, (0,)): "first"}
    assert [table.types for table in session.store.read().tables()] == [{0: ["first"]}]
    assert "second" not in session.vocabulary("types")
    assert "second" not in saved(session).tasks["types"].names


def test_own_labels_are_renamed_merged_and_deleted_and_each_is_undone(lake, open_session):
    tables = list(watchog.read_tables(lake))
    session = open_session(tables)

    def state():
        """As the session has it, which must be as the store has it."""
        own, stored = session.own_labels("types"), session.store.read()
        assert {x.label for x in own.values()} == set(stored.new_types)
        labels = [session.labels("types").get(Item(n, (0,))) for n in range(3)]
        assert labels == [stored.labels_for(table).get((0,)) for table in tables[:3]]
        return labels, {name: each.label.parent for name, each in own.items()}

    give(session, [about(0, 0)], "city")
    give(session, [about(0, 0)], "code_a", parent="identifier")
    give(session, [about(1, 0)], "code_b", parent="code_a")
    give(session, [about(2, 0)], "code_c")
    states = [state()]
    session.edit_label("code_a", Definition("types", Label("ours", parent="identifier")))
    states.append(state())
    session.merge_label("types", "code_c", "ours")
    states.append(state())
    session.delete_label("types", "ours")
    assert states[1:] == [
        (["ours", "code_b", "code_c"], {"ours": "identifier", "code_b": "ours", "code_c": None}),
        (["ours", "code_b", "ours"], {"ours": "identifier", "code_b": "ours"}),
    ]
    assert state() == ([None, "code_b", None], {"code_b": "identifier"})

    session = open_session(tables)
    for earlier in reversed(states):
        session.undo()
        assert state() == earlier
    for name, now in [("code_a", Label("code_a", parent="code_b")), ("city", Label("town"))]:
        with pytest.raises(watchog.WatchogError, match=name):
            session.edit_label(name, Definition("types", now))


def test_two_reviews_of_one_store_follow_each_other(lake, open_session):
    first, second = (open_session(list(watchog.read_tables(lake))) for _ in range(2))
    give(first, [about(0, 0)], "mine")
    second.refresh()
    assert second.labels("types") == {Item(0, (0,)): "mine"}


def test_answers_about_tables_that_are_gone_are_still_learnt(lake, open_session):
    session = open_session(list(watchog.read_tables(lake)))
    give(session, [about(table, 0) for table in range(5)], "order_code")
    later = open_session([Table("t", [["red", "blue"]], ["colour"])])
    assert later.next_question("types") == about(0, 0)
    assert saved(later).annotate("unseen.csv").columns[0].type == "order_code"


def test_a_released_store_opens_whole_and_is_upgraded_only_by_a_write(
    open_session, tmp_path, monkeypatch
):
    def version():
        with sqlite3.connect("my.labels") as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    with tarfile.open(Path(__file__).parents[1] / "stored" / "499e800.tar.zst") as archive:
        archive.extractall(tmp_path)
    shutil.move(tmp_path / "499e800/lake", tmp_path)
    shutil.move(tmp_path / "499e800/team.labels", tmp_path / "my.labels")
    monkeypatch.chdir(tmp_path)
    session = open_session(sample_tables("lake", None, 1000, None))
    history = views.history(session, "", only_skipped=False)
    assert (version(), len(session.snapshots)) == (1, 5)
    assert sorted(each["said"] for each in history) == [
        *("home_town", "home_town", "mailbox_of", "none", "skipped", "sku", "weight")
    ]
    assert session.vocabulary("types")["home_town"].personal

    session.answer([session.next_question("types")], "other")
    session = open_session(sample_tables("lake", None, 1000, None))
    assert (version(), views.history(session, "", only_skipped=False)[1:]) == (2, history)


def test_saving_again_updates_the_model_and_spares_all_else(orders_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, out = ModelFolder.read(orders_model), Path("watchog-model")
    assert not Destination(None, False, None, None).write(model, "one")
    (out / "notes.txt").write_text("Mine.")
    later = Destination(None, False, "one", None)
    assert (later.path, later.write(model, "one")) == (out, True)
    assert (out / "notes.txt").read_text() == "Mine."
    for store, start in [("another", None), ("one", out)]:
        assert Destination(None, False, store, start).path == Path("watchog-model-2")
        with pytest.raises(watchog.WatchogError, match="choose another path"):
            Destination(out, False, store, start)


def test_a_first_row_that_is_a_record_is_no_header(tmp_path):
    rows = ["Amara Okafor,Diabetes,Lagos", "Tom Becker,Asthma,Berlin", "Li Wei,Migraine,Beijing"]
    (tmp_path / "patients.csv").write_text("\n".join(rows[:1] + rows[1:] * 15))
    assert next(watchog.read_tables(tmp_path / "patients.csv")).header_in_doubt
    (table,) = sample_tables(tmp_path / "patients.csv", None, 100, None)
    assert (table.headers, table.columns[0][0]) == (None, "Amara Okafor")


def test_the_candidates_and_the_count_of_named_columns_are_as_annotate_has_them(lake, tmp_path):
    folder, tables = ModelFolder.read(None), list(watchog.read_tables(lake))
    task = folder.tasks["types"]
    labels = [replace(x, parent="person_name") if x.name == "city" else x for x in task.labels]
    folder = replace(folder, tasks={"types": replace(task, labels=labels)})
    session = Session(tables, FrozenModel(folder), LabelStore(tmp_path / "l", create=True))
    annotations = list(watchog.Annotator(folder).annotate_tables(tables))
    for column in annotations[0].columns:
        expected = column.candidates[0].label, pytest.approx(column.confidence, abs=1e-3)
        candidates = session.candidates(Item(0, (column.index,)))
        assert next(x for x in candidates if x[0] != "other") == expected
    city = dict(session.candidates(Item(0, (3,))))
    assert city["person_name"] >= city["city"] > 0.5
    named = [bool(column.type) for each in annotations for column in each.columns]
    assert session.trainer.fits["types"].named_share == pytest.approx(np.mean(named))


def test_the_reasons_single_out_the_telling_word_and_value(open_session):
    years = Table("years", [["34", "51", "27", "45"]], ["the age"])
    mixed = Table("mixed", [["ann@example.org", "x", "y"]])
    session = open_session([years, mixed])
    for question, label, kind, text in [
        (about(0, 0), "age", "header", "age"),
        (about(1, 0), "email", "value", "ann@example.org"),
    ]:
        reasons = views.reasons(session, question, label)["reasons"]
        weightiest = next(x for x in reasons if x["kind"] == kind)
        assert weightiest["text"] == text
        assert weightiest["weight"] > 0.5


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("columns", [[["a"]], [["a", "b"], [], ["1"]], [["7"]] * 150])
def test_odd_tables_can_be_reviewed(open_session, columns, fresh):
    session = open_session([Table("odd", columns), Table("none", [])], fresh)
    for task in ("types", "relations"):
        for name in ("other", "mine"):
            if question := session.next_question(task):
                assert 0 < views.question(session, question)["candidates"][0]["confidence"] <= 1
                reasons = views.reasons(session, question, name)["reasons"]
                assert all(np.isfinite(x["weight"]) for x in reasons)
                give(session, [question], name)
                session.trainer.wait()
    assert views.status(session)["failure"] is None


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
