"""Serving a review on loopback, out of reach of other users and of other sites."""

import secrets
import socket
import time
from threading import Thread
from typing import Self

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from watchog.errors import UsageError

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {port}: choose another --port.") from error
    # Connections inherit this. Without it, each small response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    """Serves while it is entered."""

    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        self.guard = Guard(app, listener.getsockname()[1])
        # The access log would hold the token.
        config = uvicorn.Config(
            self.guard, lifespan="off", ws="none", access_log=False, log_config=None
        )
        self._server = uvicorn.Server(config)
        # Not on the caller's thread, which in a notebook already has an event loop.
        self._thread = Thread(target=self._server.run, args=[[listener]], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()

    def wait(self) -> None:
        # An interrupted `join` would leave the thread marked as ended.
        while self._thread.is_alive():
            time.sleep(0.5)


class Guard:
    """Every path starts with the token. A cookie would be sent to every other local port too."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._root = f"http://{LOOPBACK}:{port}"
        self._ticket: str | None = None

    @property
    def url(self) -> str:
        return f"{self._root}/{self._token}/"

    def single_use_url(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"{self._root}/{self._ticket}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._choose(scope)({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)

    def _choose(self, scope: Scope) -> ASGIApp:
        headers, offered = Headers(scope=scope), scope["path"][1:].partition("/")[0].encode()
        host = headers.get("host", "")
        # Any port will do, since an SSH tunnel may change it.
        name, _, port = host.partition(":")
        if name not in (LOOPBACK, "localhost") or not (port.isdecimal() or host == name):
            return PlainTextResponse("This page answers only at 127.0.0.1 and localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self._ticket and secrets.compare_digest(offered, self._ticket.encode()):
            self._ticket = None
            return RedirectResponse(f"/{self._token}/")
        if not secrets.compare_digest(offered, self._token.encode()):
            return PlainTextResponse("Open the whole address that `watchog review` printed.", 403)
        return self._app
