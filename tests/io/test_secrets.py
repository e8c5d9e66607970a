"""No cell and no password becomes a header, an id or part of a message."""

import pytest

from watchog.errors import WatchogError, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://me:SECRET@db/shop", "postgresql://me:***@db/shop"),
        (" postgresql:/me:SECRET@db/shop", " postgresql:/me:***@db/shop"),
        ("/home/me/postgresql:/me:SECRET@db", "/home/me/postgresql:/me:***@db"),
        ("postgresql//me:SE CRET@db", "postgresql//me:***@db"),
        ("mysql://me@corp:S@E/C:RET@db", "mysql://me@corp:***@db"),
        ("me:SECRET@db/shop", "me:***@db/shop"),
        ("jdbc:oracle:thin:me/SECRET@db", "jdbc:***@db"),
        ("host=db password=SECRET user=me", "host=db password=*** user=me"),
        ("host=db password = 'SE CRET'", "host=db password = ***"),
        ("Server=db;Pwd={SE;CRET};User Id=me", "Server=db;Pwd=***;User Id=me"),
        ("jdbc:sqlserver://db;password=SE&CRET", "jdbc:sqlserver://db;password=***"),
        ("https://x/a.csv?X-Amz-Signature=SECRET&v=1", "https://x/a.csv?X-Amz-Signature=***&v=1"),
    ],
)
def test_passwords_are_redacted(text, shown):
    assert redact(text) == redact(shown) == shown
    assert str(WatchogError(f"Cannot read {text}: ask a@b.")) == f"Cannot read {shown}: ask a@b."


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me@db:5432/shop#a@b",
        "https://example.org:8080/@scope/a.csv",
        "lake/token=1/10:30@site.csv",
        r"C:\mail\a@b.csv",
    ],
)
def test_other_names_are_left_alone(text):
    assert redact(text) == text
