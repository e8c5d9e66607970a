"""`watchog review`: a local page on which a person corrects the model or a scan, and teaches it."""

import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

from threadpoolctl import threadpool_limits

from watchog.errors import OnError, UsageError, WatchogError
from watchog.io import ReadOptions, Source
from watchog.labels import LabelStore, is_label_store
from watchog.model.folder import BUILT_IN, ModelFolder
from watchog.review.routes import application
from watchog.review.scan import Scan
from watchog.review.server import Server, listen
from watchog.review.session import Session
from watchog.review.sources import sample_tables
from watchog.review.trainer import Destination
from watchog.table import present_values
from watchog.training.adaptation.frozen import FrozenModel


def review(
    source: Source,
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
    """Serve the review page until Ctrl-C, as `watchog review` does.

    Parameters
    ----------
    source
        Tables; or a scan's folder, with the URLs of any of its databases that need a password.
    labels
        The label store that keeps every answer. It is made if need be, and otherwise added to.
    model
        The model folder to start from. The built-in model by default.
    fresh
        Keep only the model's encoder, and none of its labels.
    out
        Where the page saves a model: `watchog-model` by default, numbered if another has that name.
    overwrite
        Replace a model at `out` that was not saved from this label store.
    port
        The port on 127.0.0.1, or 0 for any free one.
    browser
        Whether to open the page, besides printing its address.
    max_columns
        How many columns to read at the start.
    options
        How to read the sources.
    on_error
        Told of each file that cannot be read. Without it, that raises `WatchogError`.
    """
    if max_columns < 1:
        raise UsageError("--max-columns must be at least 1.")
    identity = LabelStore(labels).identity() if is_label_store(labels) else None
    out = None if out is None else Path(out)
    destination = Destination(out, overwrite, identity, Path(model or BUILT_IN))
    with listen(port) as listener:
        frozen = FrozenModel(ModelFolder.read(model), fresh=fresh)
        scan = Scan.among(source, options)
        tables = [] if scan else sample_tables(source, options, max_columns, on_error)
        has_values = any(present_values(column) for table in tables for column in table.columns)
        if not (any(scan.findings) if scan else has_values):
            raise WatchogError("There is nothing to review: no column with values was read.")
        # Training on every core would make the page wait.
        with threadpool_limits(1):
            session = Session(scan or tables, frozen, LabelStore(labels, create=True), max_columns)
            server = Server(application(session, destination), listener)
            print(f"Review at {server.guard.url}", flush=True)
            print(f"Each answer is saved to {labels} at once. Ctrl-C stops.", flush=True)
            if browser:
                # A text browser would block this thread until it is closed.
                url = server.guard.single_use_url()
                Thread(target=webbrowser.open, args=[url], daemon=True).start()
            with closing(session.trainer), server, suppress(KeyboardInterrupt):
                server.wait()
