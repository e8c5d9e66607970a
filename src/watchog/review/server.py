"""Serving a review on loopback."""

import socket
import time
from threading import Thread
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from watchog.errors import UsageError
from watchog.review.guard import LOOPBACK, Guard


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
