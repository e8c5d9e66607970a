"""Wikipedia titles, which name entities in tables and graphs alike."""

from urllib.parse import quote, unquote

ARTICLE_URL = "https://en.wikipedia.org/wiki/"


def normal_title(text: str) -> str:
    """The title as MediaWiki stores it: single spaces, and a capital first letter."""
    title = " ".join(text.replace("_", " ").split())
    return title[:1].upper() + title[1:]


def title_in_url(last_part: str) -> str:
    return normal_title(unquote(last_part))


def article_url(title: str) -> str:
    return ARTICLE_URL + quote(title.replace(" ", "_"), safe="/:,()'!*", errors="replace")
