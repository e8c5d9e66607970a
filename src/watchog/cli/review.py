from pathlib import Path

from watchog.cli.console import Failures, Model, Overwrite, Reading, Sources
from watchog.errors import needs_extra


def review(
    sources: Sources,
    /,
    *,
    labels: Path = Path("watchog.labels"),
    model: Model = None,
    fresh: bool = False,
    out: Path | None = None,
    overwrite: Overwrite = False,
    port: int = 0,
    no_browser: bool = False,
    max_columns: int = 10_000,
    reading: Reading = None,
) -> int:
    """Correct the model or a scan, and teach it your own types and relations, on a local page.

    Name tables, or the folder of a scan to review its verdicts, types and joins.

    Parameters
    ----------
    labels
        The label store that keeps every answer. It is made if need be, and otherwise added to.
    fresh
        Leave the model's own labels out, to teach a whole vocabulary of your own.
    out
        Where the page saves a model. By default watchog-model, numbered if another has that name.
    port
        The port on 127.0.0.1, or 0 for any free one.
    no_browser
        Only print the page's address.
    max_columns
        How many columns to read. Of more files, a sample is reviewed.
    """
    with needs_extra("review"):
        from watchog.review import review as serve_review

    failures = Failures()
    serve_review(
        sources,
        labels,
        model=model,
        fresh=fresh,
        out=out,
        overwrite=overwrite,
        port=port,
        browser=not no_browser,
        max_columns=max_columns,
        options=reading,
        on_error=failures,
    )
    return failures.status
