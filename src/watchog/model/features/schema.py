"""Features of what a source says of a column: header, comment, declared type and table name."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from watchog.headers import header_words
from watchog.model.arrays import Ints
from watchog.model.features import tokens
from watchog.model.features.characters import Characters
from watchog.model.features.hashing import Hashes
from watchog.model.features.lexicon import Lexicon
from watchog.model.features.tokens import Tokens
from watchog.model.layout import Layout
from watchog.table import PAGE, Table

_MOST_CHARACTERS = 160
_MOST_COMMENT_CHARACTERS = 60
_TYPE_NAME = re.compile(r"[a-z]*")


class SchemaTokens(NamedTuple):
    hashed: list[Tokens]
    words: list[Tokens]
    """Those to look up in the vocabulary. A word that is there several times weighs more."""


def header_tokens(tables: Sequence[Table]) -> SchemaTokens:
    """From headers alone, for an encoder that has no lexicon."""
    written = _characters(map(_tidy, _headers(tables, named=False)))
    words = tokens.words(written)
    return SchemaTokens(_header_families(written, words), [words])


def schema_tokens(tables: Sequence[Table], layout: Layout, lexicon: Lexicon) -> SchemaTokens:
    """A table's name is its page's header, which each column can attend to."""
    headers = _headers(tables, named=True)
    is_page = (layout.column == PAGE).tolist()
    # Titles are prose, and seldom recur, so splitting their words would only cost time.
    spelt = (
        _tidy(header) if page and " " in header else lexicon.spell_out(header)
        for header, page in zip(headers, is_page, strict=True)
    )
    words = tokens.words(_characters(spelt))
    same_row = words.row[1:] == words.row[:-1]
    first, last = words.where(np.diff(words.row, prepend=-1) != 0), _last(words)
    last_of_row = np.zeros(len(layout), np.uint32)
    last_of_row[last.row] = last.hash
    subject = Tokens(last.row, last_of_row[layout.pages[layout.table[last.row]]])
    named = subject.hash != 0
    hashed = [
        *_header_families(_characters(map(_tidy, headers)), words),
        first.renamed("first header word"),
        _pairs(words.row[1:], words.hash[:-1], words.hash[1:]).where(same_row).renamed("pair"),
        subject.where(named).renamed("table word"),
        # `name` in `products` is not `name` in `staff`.
        _pairs(last.row, subject.hash, last.hash).where(named).renamed("in table"),
    ]
    known = [words, words, last]
    if any(table.comments for table in tables):
        comments = _by_row(tables, [table.comments for table in tables])
        known.append(tokens.words(_characters(x[:_MOST_COMMENT_CHARACTERS] for x in comments)))
        hashed.append(known[-1].renamed("comment word"))
    if any(table.declared_types for table in tables):
        declared = _by_row(tables, [table.declared_types for table in tables])
        names = _characters("".join(_TYPE_NAME.findall(x.lower())[:1]) for x in declared)
        hashed.append(tokens.whole_texts(names, names.codes, "declared type"))
    return SchemaTokens(hashed, known)


def _header_families(written: Characters, words: Tokens) -> list[Tokens]:
    return [
        tokens.ngrams(written, written.codes, 3, "header trigram"),
        tokens.whole_texts(written, written.codes, "header"),
        words.renamed("header word"),
        # The last word is usually the head: `phone confirmed` is no phone.
        _last(words).renamed("last header word"),
    ]


def _last(words: Tokens) -> Tokens:
    return words.where(np.diff(words.row, append=-1) != 0)


def _pairs(rows: Ints, first: Hashes, second: Hashes) -> Tokens:
    return Tokens(rows, first * np.uint32(0x9E3779B1) + second)


def _headers(tables: Sequence[Table], *, named: bool) -> list[str]:
    headers = []
    for table in tables:
        title = f"{table.context.section_title} {table.context.caption}".strip()
        headers.append(title or (table.name if named else ""))
        headers += table.headers or [""] * len(table.columns)
    return [header.strip()[:_MOST_CHARACTERS] for header in headers]


def _by_row(tables: Sequence[Table], texts: Sequence[list[str] | None]) -> list[str]:
    return [
        text
        for table, own in zip(tables, texts, strict=True)
        for text in ["", *(own or [""] * len(table.columns))]
    ]


def _tidy(header: str) -> str:
    """`%` and `#` stay as they are."""
    return " ".join(header_words(header)) or header


def _characters(texts: Iterable[str]) -> Characters:
    return Characters([[text] if text else [] for text in texts])
