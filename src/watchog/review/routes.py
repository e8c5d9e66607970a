"""The page's files, and the JSON calls that it makes. All run on one thread, in turn."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from watchog.errors import UsageError, WatchogError
from watchog.io.formats.records import to_record
from watchog.model.task import Label
from watchog.review import views
from watchog.review.desk import Desk
from watchog.review.pool import Item
from watchog.review.views import Json
from watchog.table import TASKS

_PAGE = Path(__file__).with_name("page")


def application(desk: Desk, out: Path, overwrite: bool) -> Starlette:
    calls = _Calls(desk, out, overwrite)
    handlers = (
        calls.ask,
        calls.answer,
        calls.undo,
        calls.why,
        calls.find,
        calls.status,
        calls.save,
    )
    return Starlette(
        routes=[
            *(Route(f"/api/{x.__name__}", _endpoint(x), methods=["POST"]) for x in handlers),
            Route("/labels.jsonl", calls.export),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
    )


def _endpoint(call: Callable[[Json], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            result, code = await call(await _body(request)), 200
        except WatchogError as error:
            result, code = {"error": str(error)}, 400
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


class _Calls:
    def __init__(self, desk: Desk, out: Path, overwrite: bool) -> None:
        self._desk, self._out, self._overwrite = desk, out, overwrite

    async def ask(self, body: Json) -> Json:
        """The given item, or else the task's most useful one."""
        if "item" in body:
            item = self._item(body["item"])
            return self._screen(item.task, item)
        if body.get("task") not in TASKS:
            raise UsageError("The request has no valid 'task'.")
        return self._screen(body["task"])

    async def answer(self, body: Json) -> Json:
        items = list(map(self._item, _field(body, "items", list)))
        if len({item.task for item in items}) != 1:
            raise UsageError("An answer is for some columns, or for some pairs.")
        name, description = (_field(body, x, str | None) for x in ("label", "description"))
        personal = bool(body.get("personal"))
        label = None if name is None else Label(name, description or None, personal=personal)
        self._desk.answer(items, label)
        return self._screen(items[0].task)

    async def undo(self, _: Json) -> Json:
        item = self._desk.undo()
        return self._screen(item.task, item)

    async def why(self, body: Json) -> Json:
        return views.reasons(self._desk, self._item(body.get("item")), _field(body, "label", str))

    async def find(self, body: Json) -> list[Json]:
        return views.search(self._desk, _field(body, "text", str))

    async def status(self, _: Json) -> Json:
        return views.status(self._desk)

    async def save(self, _: Json) -> Json:
        await asyncio.wrap_future(self._desk.trainer.save(self._out, self._overwrite))
        # From now on the folder is this review's own.
        self._overwrite = True
        return {"path": str(self._out)}

    async def export(self, _: Request) -> Response:
        lines = (json.dumps(to_record(table)) + "\n" for table in self._desk.store.read().tables())
        headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
        return Response("".join(lines), headers=headers, media_type="application/jsonl")

    def _screen(self, task: str, item: Item | None = None) -> Json:
        item = item or self._desk.next_item(task)
        question = item and views.question(self._desk, item)
        return {"task": task, "question": question, "status": views.status(self._desk)}

    def _item(self, entry: Any) -> Item:
        item = Item(_field(entry, "table", int), tuple(_field(entry, "columns", list)))
        if not (
            all(type(column) is int for column in item.columns) and self._desk.pool.holds(item)
        ):
            raise UsageError("There is no such column or pair.")
        return item
