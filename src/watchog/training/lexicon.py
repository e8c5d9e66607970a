"""Learning the words of headers, and their abbreviations, from tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from watchog.model.features.lexicon import Lexicon, plain_words
from watchog.table import Table

_MOST_WORDS = 8000
_FEWEST_HEADERS = 3
_LONGEST_ABBREVIATION = 5
_TABLES_COUNTED = 10_000
_WORD = re.compile(r"[^\W\d_]+")


def learn_lexicon(tables: Sequence[Table]) -> Lexicon:
    headers = {tuple(plain_words(x)) for table in tables for x in table.headers or ()}
    counts = Counter(x for header in headers for x in set(header) if x.isalpha() and len(x) > 1)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
    words = {word: word for word in ranked if counts[word] >= _FEWEST_HEADERS}
    if not words:
        return Lexicon({})
    # An abbreviation stays beside its full word, so that a wrong guess hides nothing.
    found = abbreviations(headers, counts, _cell_words(tables))
    plain, full = Lexicon(words), {short: f"{word} {short}" for short, word in found.items()}
    return Lexicon({word: " ".join(full.get(x, x) for x in plain.split(word)) for word in words})


def abbreviations(
    headers: Iterable[tuple[str, ...]], counts: Counter[str], cell_words: Counter[str]
) -> dict[str, str]:
    """`qty` is short for `quantity` if headers such as `order qty` also occur with that in place.

    People spell words out in cells, which tells `desc` from a word of its own such as `count`.
    """
    fillers = defaultdict(set)
    for header in headers:
        for place, word in enumerate(header):
            fillers[header[:place], word[0], header[place + 1 :]].add(word)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for (before, _, after), words in fillers.items():
        for short, full in combinations(sorted(words, key=len) if before or after else (), 2):
            if _could_abbreviate(short, full) and 3 * cell_words[short] <= cell_words[full]:
                votes[short][full] += 1
    best = {short: max(sorted(each), key=each.__getitem__) for short, each in votes.items()}
    return {
        short: full
        for short, full in best.items()
        if votes[short][full] >= max(2, votes[short].total() / 2, counts[short] / 25)
    }


def _could_abbreviate(short: str, full: str) -> bool:
    letters = iter(full)
    is_short = 2 <= len(short) <= min(_LONGEST_ABBREVIATION, len(full) - 2)
    return is_short and short.isalpha() and all(letter in letters for letter in short)


def _cell_words(tables: Sequence[Table]) -> Counter[str]:
    """How many tables have each word in their cells."""
    counts = Counter[str]()
    for table in tables[:: 1 + len(tables) // _TABLES_COUNTED]:
        text = " ".join(cell for column in table.columns for cell in column[:30] if " " in cell)
        counts.update(set(_WORD.findall(text.lower())))
    return counts
