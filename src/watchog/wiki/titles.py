"""Wikipedia titles, which name entities in tables and graphs alike."""

import re
from urllib.parse import quote, unquote

ARTICLE_URL = "https://en.wikipedia.org/wiki/"
_OTHER_PREFIX = re.compile(
    r"(?i:(file|image|media|category|template|wikipedia|wp|help|portal|special|user|draft|module"
    r"|wikt|wiktionary|commons|wikisource|wikidata|[sdqmw]|de|es|fr|it|ja|nl|pl|pt|ru|sv|zh)"
    r"( talk)?|talk):(?! )"
)


def normal_title(text: str) -> str:
    """The title as MediaWiki stores it: single spaces, a capital first, 255 long at most."""
    title = " ".join(text[:255].replace("_", " ").split())
    return title[:1].upper() + title[1:]


def title_in_url(last_part: str) -> str:
    return normal_title(unquote(last_part))


def article_url(title: str) -> str:
    return ARTICLE_URL + quote(title.replace(" ", "_"), safe="/:,()'!*", errors="replace")


def is_article(title: str) -> bool:
    """Whether a link leads to an article, and not to a file, a category or another wiki."""
    return not _OTHER_PREFIX.match(title)
