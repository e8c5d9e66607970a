"""Reviewing a scan, and scanning again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import watchog
from watchog.catalogue import read_catalogue
from watchog.labels.answers import Definition
from watchog.model.task import Label
from watchog.review import views
from watchog.review.scan import Scan
from watchog.review.selection import Question, Queue
from watchog.training.adaptation.pool import Item


def columns_named(header):
    tables = read_catalogue("catalogue").tables()
    return [x for table in tables for x in table.columns if x["header"] == header]


def find(session, task, text):
    at = views.find(session, task, text)[0]["at"]
    return Question(task, Item(at["table"], at["columns"]))


def test_the_group_with_most_doubt_in_all_comes_first():
    questions = [Question("types", Item(number, (0,))) for number in range(5)]
    queue = Queue(questions, [0.9, 0.4, 0.5, 0.4, 0], "abbbc")
    assert [question for _, question in queue.ranked()] == [questions[x] for x in (2, 0, 4)]
    assert queue.next(queue.worth) == questions[2]
    queue.close(questions[1])
    assert queue.same_as(questions[2]) == [questions[3]]
    queue.close(questions[2])
    assert queue.next(queue.worth) == questions[0]
    for question in questions[:4]:
        queue.close(question)
    assert queue.next(queue.worth) is None


def test_one_answer_covers_tables_that_were_never_read_and_a_rescan_keeps_it(
    scan_lake, open_session, monkeypatch
):
    scan_lake()
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("lake")
        session = open_session(Scan(Path("../catalogue")), max_columns=1)
        assert len(session.pool.tables) == 1
        code = find(session, "types", "order_ref")
        made = Definition("types", Label("order_code", personal=True), "financial")
        session.answer([code, *session.same_as(code)], "order_code", made)
        for text, verdict in {"email": "no", "total": "health", "customer": "yes"}.items():
            question = find(session, "privacy", text)
            session.answer([question, *session.same_as(question)], verdict)
        assert len(session.pool.tables) <= 2

    assert scan_lake().scanned == 5
    assert [x["type"] for x in columns_named("order_ref")] == ["order_code"] * 5
    for header, expected in {
        "order_ref": ("yes", ["financial"], None),
        "email": ("no", [], True),
        "total": ("yes", ["health"], True),
        "customer": ("yes", ["name"], True),
    }.items():
        found = [x["privacy"] for x in columns_named(header)]
        assert [(x["verdict"], x["categories"], x.get("by_person")) for x in found] == [
            expected
        ] * 5

    later = open_session(Scan(Path("catalogue")), max_columns=1)
    assert [later.n_labelled(task) for task in ("types", "privacy")] == [5, 15]
    later.edit_label("order_code", Definition("types", Label("order_code")))
    scan_lake()
    assert columns_named("order_ref")[0]["privacy"]["verdict"] == "no"


def test_a_table_that_has_changed_is_shown_by_its_headers_with_the_reason(scan_lake, open_session):
    scan_lake()
    Path("lake/orders-0.csv").write_text("a,b\n1,2\n")
    Path("lake/orders-1.csv").unlink()
    session = open_session(Scan(Path("catalogue")))
    grids = [views.question(session, Question("types", Item(n, (2,))))["grid"] for n in range(3)]
    assert [grid["headers"][2] for grid in grids] == ["email"] * 3
    assert [len(grid["columns"][2]["cells"]) for grid in grids] == [0, 0, 20]
    assert "scan it again" in grids[0]["problem"]
    assert "orders-1.csv" in grids[1]["problem"]


def test_a_databases_tables_are_read_again_by_its_url(lake, open_session):
    with closing(sqlite3.connect("shop.db", autocommit=True)) as db:
        for name in ("first", "second"):
            db.execute(f"CREATE TABLE {name} AS SELECT '{name}@example.org' AS email")
    watchog.scan("sqlite:///shop.db", "catalogue", workers=1)
    session = open_session(Scan.among(["catalogue", "sqlite:///shop.db"], None), max_columns=1)
    found = [views.values(session, Question("types", Item(n, (0,)))) for n in range(2)]
    assert found == [["first@example.org"], ["second@example.org"]]
    with pytest.raises(watchog.WatchogError, match="review it alone"):
        Scan.among(["catalogue", "lake"], None)
