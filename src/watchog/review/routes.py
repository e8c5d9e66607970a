"""The page's files, and the JSON calls that it makes. All run on one thread, in turn."""

import asyncio
import json
import logging
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from watchog.errors import UsageError, WatchogError
from watchog.labels.answers import Definition
from watchog.labels.export import export_lines
from watchog.model.task import Label
from watchog.report.page import STYLESHEET
from watchog.review import views
from watchog.review.selection import Question
from watchog.review.session import QUESTION_TASKS, Session
from watchog.review.trainer import Destination
from watchog.review.views import Json
from watchog.training.adaptation.pool import Item

logger = logging.getLogger(__name__)

_PAGE = Path(__file__).with_name("page")
_CALLS = (
    *("ask", "answer", "reopen", "undo", "why", "values", "find", "history", "status"),
    *("labels", "edit_label", "merge_label", "delete_label", "save"),
)


def application(session: Session, destination: Destination) -> Starlette:
    calls = _Calls(session, destination)
    return Starlette(
        routes=[
            *(
                Route(f"/api/{name}", _endpoint(session, getattr(calls, name)), methods=["POST"])
                for name in _CALLS
            ),
            Route("/labels.jsonl", calls.export),
            Route("/shared.css", lambda _: FileResponse(STYLESHEET)),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
    )


def _endpoint(
    session: Session, call: Callable[[Json], Awaitable[Any]]
) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            body = await _body(request)
            session.refresh()
            result, code = await call(body), 200
        except WatchogError as error:
            # The page keeps an answer that was sound, and failed only to be stored.
            result, code = {"error": str(error)}, 400 if isinstance(error, UsageError) else 503
        # Starlette's own JSON response cannot encode the lone surrogates that a cell may hold.
        return Response(json.dumps(result), code, media_type="application/json")

    return respond


async def _body(request: Request) -> Json:
    try:
        body = await request.json()
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise UsageError("The request is not a JSON object.")
    return body


def _field(body: Any, name: str, kind: Any) -> Any:
    if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
        raise UsageError(f"The request has no valid {name!r}.")
    return body.get(name)


def _task(body: Any) -> str:
    if (task := _field(body, "task", str)) not in QUESTION_TASKS:
        raise UsageError("The request has no valid 'task'.")
    return str(task)


def _definition(task: str, entry: Any) -> Definition:
    description, parent, category = (
        _field(entry, name, str | None) or None for name in ("description", "parent", "category")
    )
    if description and not description.isprintable():
        raise UsageError("A description is one line of printable characters.")
    personal = bool(entry.get("personal") or category)
    label = Label(_field(entry, "name", str), description, personal=personal, parent=parent)
    return Definition(task, label, category)


class _Calls:
    def __init__(self, session: Session, destination: Destination) -> None:
        self._session, self._destination = session, destination

    async def ask(self, body: Json) -> Json:
        """The given question, or else the most useful one: of a task, or of the first with any."""
        if "at" in body:
            question = self._question(body["at"])
            return self._screen(question.task, question)
        if "task" in body:
            return self._screen(_task(body))
        return self._screen(next(filter(self._session.next_question, QUESTION_TASKS), "types"))

    async def answer(self, body: Json) -> Json:
        """With `rest`, it is also for those of the first question's group that were not listed."""
        questions = list(map(self._question, _field(body, "questions", list)))
        if len({question.task for question in questions}) != 1:
            raise UsageError("An answer is for one or more questions of one kind.")
        first, label = questions[0], _field(body, "label", str | None)
        if label == "":
            raise UsageError("The request has no valid 'label'.")
        if body.get("rest"):
            questions += self._session.same_as(first)[views.N_SAME_LISTED :]
        new = _definition(first.task, body["new"]) if body.get("new") else None
        self._session.answer(list(dict.fromkeys(questions)), new.label.name if new else label, new)
        return self._screen(first.task)

    async def reopen(self, body: Json) -> Json:
        """The given question, or else all that were skipped."""
        answers = (given for each in self._session.answers.values() for given in each.values())
        if "at" in body:
            questions = [self._question(body["at"])]
        else:
            questions = [given.question for given in answers if given.label is None]
        self._session.reopen(questions)
        return self._screen(questions[0].task, questions[0])

    async def undo(self, body: Json) -> Json:
        """Only the step that the page shows as the last, which another tab may have outdated."""
        session = self._session
        if session.steps and session.steps[-1].id != _field(body, "step", int):
            last = views.describe(session, session.steps[-1])
            raise UsageError(f"Nothing was undone: another tab has since been {last}.")
        step = session.undo()
        question = next(filter(None, map(session.question_of, step.answers + step.withdrawn)), None)
        return self._screen(question.task if question else _task(body), question)

    async def why(self, body: Json) -> Json:
        question = self._question(body.get("at"))
        return views.reasons(self._session, question, _field(body, "label", str))

    async def values(self, body: Json) -> list[str]:
        return views.values(self._session, self._question(body.get("at")))

    async def find(self, body: Json) -> list[Json]:
        return views.find(self._session, _task(body), _field(body, "text", str))

    async def history(self, body: Json) -> list[Json]:
        return views.history(self._session, _field(body, "text", str), bool(body.get("skipped")))

    async def status(self, _: Json) -> Json:
        return views.status(self._session)

    async def labels(self, _: Json) -> list[Json]:
        return views.own_labels(self._session)

    async def edit_label(self, body: Json) -> Json:
        now = _definition(_task(body), body.get("now"))
        self._session.edit_label(_field(body, "name", str), now)
        return views.status(self._session)

    async def merge_label(self, body: Json) -> Json:
        self._session.merge_label(_task(body), *(_field(body, x, str) for x in ("name", "into")))
        return views.status(self._session)

    async def delete_label(self, body: Json) -> Json:
        self._session.delete_label(_task(body), _field(body, "name", str))
        return views.status(self._session)

    async def save(self, _: Json) -> Json:
        store, scan = self._session.store, self._session.scan
        model = await asyncio.wrap_future(self._session.trainer.model())
        is_update = self._destination.write(model, store.identity())
        path = self._destination.path.resolve()
        logger.info(f"Saved the model to {path}.")
        start = ["scan", *scan.sources, "--out", str(scan.folder)] if scan else ["annotate", "FILE"]
        command = shlex.join(["watchog", *start, "--model", str(path), "--labels", str(store.path)])
        return {"path": str(path), "is_update": is_update, "command": command}

    async def export(self, _: Request) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
        lines = export_lines(self._session.store)
        return Response("".join(lines), headers=headers, media_type="application/jsonl")

    def _screen(self, task: str, question: Question | None = None) -> Json:
        question = question or self._session.next_question(task)
        shown = question and views.question(self._session, question)
        return {"task": task, "question": shown, "status": views.status(self._session)}

    def _question(self, entry: Any) -> Question:
        task, item = _task(entry), self._item(entry)
        key = self._item(entry.get("key")) if task == "joins" else None
        size = len(key.columns) if key else 2 if task == "relations" else 1
        if not len(item.columns) == len(set(item.columns)) == size > 0:
            raise UsageError("There is no such column or pair.")
        return Question(task, item, key)

    def _item(self, entry: Any) -> Item:
        """By its table's number, or by its id where a restart has changed that."""
        session, id_ = self._session, _field(entry, "id", str)
        number, columns = _field(entry, "table", int), tuple(_field(entry, "columns", list))
        numbers = range(len(session.snapshots))
        if not (number in numbers and session.table(number).id == id_):
            number = next((n for n in numbers if session.table(n).id == id_), None)
        width = 0 if number is None else len(session.table(number).columns)
        if columns and all(type(column) is int and 0 <= column < width for column in columns):
            item = Item(number, columns)
            if views.item_address(session, item)["headers"] == entry.get("headers"):
                return item
        raise UsageError(f"This review has no such column in {id_}.")
