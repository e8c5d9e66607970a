import json
import signal
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from watchog.labels.files import read_labelled


def test_only_the_pages_own_requests_are_answered(start):
    review = start("lake")
    listening = [x.laddr.ip for x in psutil.Process(review.process.pid).net_connections()]
    assert listening == ["127.0.0.1"]
    assert review.request("")[0] == review.request("", Host="localhost:9000")[0] == 200
    for path in ("/", "/main.js", "/labels.jsonl", "/wrong/labels.jsonl", "/%C3%A9/"):
        assert review.request(path)[0] == 403
    for headers in (
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert review.request("api/status", "{}", **headers)[0] == 403


def test_faulty_requests_get_a_sentence_and_store_nothing(start):
    review = start("lake")
    at = review.call("ask")["question"]["at"]
    pair = review.call("ask", task="relations")["question"]["at"]
    for name, body in [
        ("answer", []),
        ("answer", {"questions": [], "label": "city"}),
        ("answer", {"questions": [at | {"columns": [9]}], "label": "city"}),
        ("answer", {"questions": [at | {"id": "gone.csv"}], "label": "city"}),
        ("answer", {"questions": [at | {"headers": ["another"]}], "label": "city"}),
        ("answer", {"questions": [at, pair], "label": "other"}),
        ("answer", {"questions": [at], "label": "never_made"}),
        ("answer", {"questions": [at | {"task": "privacy"}], "label": "city"}),
        ("answer", {"questions": [at], "new": {"name": "two\nlines"}}),
        ("answer", {"questions": [at], "new": {"name": "None"}}),
        ("answer", {"questions": [at], "new": {"name": "City"}}),
        ("answer", {"questions": [at], "new": {"name": "x", "description": "\ud800"}}),
        ("answer", {"questions": [at], "new": {"name": "x", "parent": "never_made"}}),
        ("answer", {"questions": [at], "new": {"name": "x", "category": "secret"}}),
        ("ask", {"task": "rows"}),
        ("reopen", {}),
        ("delete_label", {"task": "types", "name": "city"}),
        ("undo", {}),
        ("save", {}),
    ]:
        status, text = review.request(f"api/{name}", json.dumps(body))
        assert (status, json.loads(text)["error"][-1]) == (400, ".")
    assert review.call("status")["undo"] is None


def test_an_answer_survives_a_kill_and_is_not_asked_for_again(start):
    review = start("lake")
    at = review.call("ask")["question"]["at"]
    review.call("answer", questions=[at], new={"name": "mine", "description": "Made here."})
    review.kill()
    (table,) = read_labelled("watchog.labels")
    assert (table.id, table.types) == (at["id"], {at["columns"][0]: ["mine"]})

    review = start("lake")
    assert review.call("ask", at=at)["question"]["answer"] == "mine"
    assert review.call("ask")["question"]["at"] != at
    assert [(x["name"], x["description"]) for x in review.call("labels")] == [
        ("mine", "Made here.")
    ]
    assert review.request("api/undo", json.dumps({"step": 99, "task": "types"}))[0] == 400
    review.process.send_signal(signal.SIGINT)
    review.process.communicate()
    assert review.process.returncode == 0


def test_the_browser_gets_an_address_that_works_once(start, monkeypatch):
    Path("browser.py").write_text("import sys; print(sys.argv[1], file=open('opened', 'w'))")
    monkeypatch.setenv("BROWSER", f"{sys.executable} browser.py %s")
    review, opened = start("lake", browser=True), Path("opened")
    for _ in range(600):
        if opened.exists() and opened.read_text():
            break
        time.sleep(0.05)
    path = urlsplit(opened.read_text().strip()).path
    assert path != review.address.path
    assert [review.request(path)[0] for _ in range(2)] == [307, 403]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["absent.csv"], 1, "nothing to review"),
        (["blank.csv"], 1, "nothing to review"),
        (["lake", "--labels", "unseen.csv"], 1, "not a label store"),
        (["lake", "--out", "lake", "--overwrite"], 2, "not a model folder"),
        (["lake", "--max-columns", "0"], 2, "at least 1"),
    ],
)
def test_a_wrong_start_names_its_cause(lake, command, arguments, status, cause):
    Path("blank.csv").write_text("name,email\nn/a,n/a\n")
    result = command("review", *arguments, "--no-browser")
    assert result[0] == status
    assert cause in result[2]
    assert not Path("watchog.labels").exists()


def test_a_port_in_use_is_named(lake, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = command("review", "lake", "--port", taken.getsockname()[1])
    assert status == 2
    assert "choose another --port" in errors
