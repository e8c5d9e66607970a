"""Database URLs, and keeping their passwords out of everything that is shown."""

import re
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from watchog.errors import WatchogError

_SECRET_KEY = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)


def parse_url(text: str) -> URL:
    """A faulty URL is not quoted in the error: nobody can tell which part is its password."""
    faulty = WatchogError(
        "Cannot read a database URL: write it as dialect://user:password@host/database, "
        "with %40 for any other @."
    )
    try:
        url = make_url(re.sub("^postgres(?=[:+])", "postgresql", text))
    except ArgumentError, ValueError:
        raise faulty from None
    has_stray_at = re.search(r"://[^/]*:.*@.*@|\?.*=.*@", text)
    if has_stray_at and url.get_backend_name() not in ("sqlite", "duckdb"):
        raise faulty
    return url


def public_name(url: URL) -> str:
    """The URL without its password, and without its query, which may hold one too."""
    shown = URL.create(url.drivername, url.username, None, url.host, url.port, url.database)
    # JDBC and ODBC put their settings after semicolons.
    host, database = (part and re.sub(";.*=.*", "", part) for part in (url.host, url.database))
    shown = shown.set(host=host, database=database)
    return shown.render_as_string()


def without_secrets(message: str, url: URL) -> str:
    query = url.normalized_query
    secrets = [value for key in query if _SECRET_KEY.search(key) for value in query[key]]
    for secret in filter(None, [url.password, *secrets]):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
