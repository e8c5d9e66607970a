"""`watchog review`: a local page on which a person corrects the model, and teaches it."""

import webbrowser
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from threading import Thread

from threadpoolctl import threadpool_limits

from watchog.errors import OnError, UsageError, WatchogError
from watchog.io import ReadOptions
from watchog.labels import LabelStore
from watchog.model.folder import ModelFolder, check_model_destination
from watchog.review.adapting.frozen import FrozenModel
from watchog.review.desk import Desk
from watchog.review.routes import application
from watchog.review.sample import sample_tables
from watchog.review.server import Server, listen
from watchog.table import present_values


def review(
    source: object,
    labels: str | Path = "watchog.labels",
    *,
    model: str | Path | None = None,
    fresh: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    port: int = 0,
    browser: bool = True,
    max_columns: int = 10_000,
    options: ReadOptions | None = None,
    on_error: OnError = None,
) -> None:
    """Serve the page for these tables until Ctrl-C, keeping every answer in the store `labels`.

    With `fresh`, the model's own labels are left out, and only its encoder is used.
    The page saves its model to `out`: by default `watchog-model`, numbered if that is taken.
    """
    if max_columns < 1:
        raise UsageError("--max-columns must be at least 1.")
    out = _unused_folder() if out is None else Path(out)
    check_model_destination(out, overwrite)
    with listen(port) as listener:
        frozen = FrozenModel(ModelFolder.read(model), fresh=fresh)
        tables = sample_tables(source, options, max_columns, on_error)
        if not any(present_values(column) for table in tables for column in table.columns):
            raise WatchogError("There is nothing to review: no column with values was read.")
        desk = Desk(tables, frozen, LabelStore(labels, create=True))
        server = Server(application(desk, out, overwrite), listener)
        print(f"Review at {server.guard.url}", flush=True)
        print(f"Each answer is saved to {labels} at once. Ctrl-C stops.", flush=True)
        if browser:
            # A text browser would block this thread until it is closed.
            Thread(
                target=webbrowser.open, args=[server.guard.single_use_url()], daemon=True
            ).start()
        # Training on every core would make the page wait.
        with threadpool_limits(1), closing(desk.trainer), server, suppress(KeyboardInterrupt):
            server.wait()


def _unused_folder() -> Path:
    names = ("watchog-model" + f"-{n}" * (n > 1) for n in count(1))
    return next(path for path in map(Path, names) if not path.exists())
