"""Headers as words, so that `firstName`, `FIRST_NAME` and `First name` read the same."""

import re
from functools import lru_cache

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PLACEHOLDER = re.compile(r"(col|column|field|unnamed|var|attribute)?\d*|[vx]\d+")


@lru_cache(maxsize=1 << 14)
def header_words(header: str) -> tuple[str, ...]:
    """The words of a header, in their own letter case."""
    return tuple(_WORD_BREAK.sub(" ", header).split())


def header_key(header: str) -> str:
    """What a header's spellings share, or nothing for one such as `col1` or `Unnamed: 0`."""
    key = "".join(header_words(header)).casefold() or header.strip()
    return "" if _PLACEHOLDER.fullmatch(key) else key
