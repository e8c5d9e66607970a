"""Tables to the fast encoder's inputs. Training and inference share this code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from watchog.model.arrays import Ints, remainders
from watchog.model.features import tokens
from watchog.model.features.bags import ID_BITS, Bags, count_features
from watchog.model.features.characters import Characters
from watchog.model.features.comparisons import standings
from watchog.model.features.hashing import Hashes, salted
from watchog.model.features.lexicon import Lexicon
from watchog.model.features.numbers import find_numbers, separators
from watchog.model.features.schema import header_tokens, schema_tokens
from watchog.model.features.statistics import column_statistics
from watchog.model.features.tokens import Tokens
from watchog.model.layout import Layout
from watchog.table import PAGE, Table, present_values

# The kinds of bag. The deep part reads the first six, and the wide part all but the first two.
KNOWN_WORDS, KNOWN_HEADER_WORDS, NGRAMS, WORDS, SHAPES, HEADER, NEIGHBOURS, TABLE = range(8)
N_KINDS, N_DEEP_KINDS = 8, 6
# How much each kind weighs in the wide part, which has no layer to learn that in.
_WIDE_WEIGHTS = np.array([0, 0, 1, 1, 2, 1, 0.7, 0.7], np.float32)

MAX_CELLS = 32
MAX_CELL_CHARACTERS = 160
MAX_COLUMN_CHARACTERS = 640


@dataclass(frozen=True)
class Features:
    layout: Layout
    deep: Bags
    """`N_DEEP_KINDS` bags a row, of rows of the embedding table."""
    wide: Bags
    """One bag a row. A page's bag also describes its whole table."""
    statistics: NDArray[np.float32]
    positions: Ints
    """Each row's place in its table from 1, or 0 for a page and where order is ignored."""


@dataclass(frozen=True)
class Featuriser:
    vocabulary: Hashes
    """The sorted hashes of the words that have an embedding row of their own."""
    hashed_rows: int
    """The embedding rows that all other features share. The vocabulary's come after them."""
    keep_case: bool = True
    keep_order: bool = True
    compare_columns: bool = False
    lexicon: str | None = None
    """With one, headers are spelt out, and names, declared types and comments are read too."""

    def __call__(self, tables: Sequence[Table]) -> Features:
        layout = Layout.of(tables)
        samples = [sample_cells(column) for table in tables for column in _cells(table)]
        chars = Characters([cells for cells, _ in samples])
        if self.lexicon is None:
            schema = header_tokens(tables)
        else:
            schema = schema_tokens(tables, layout, Lexicon.parse(self.lexicon))
        numbers = find_numbers(chars)
        counts = np.array([counts for _, counts in samples])
        statistics = column_statistics(chars, numbers, counts, self.keep_case)
        statistics[layout.pages] = -1

        codes = np.where(separators(chars), np.uint32(ord(".")), chars.codes)
        words = tokens.words(chars)
        shapes = tokens.shapes(chars, codes, cased=False)
        signature = [words, shapes[1]]
        if self.keep_case:
            shapes += tokens.shapes(chars, codes, cased=True)
        hashed = {
            NGRAMS: [
                tokens.ngrams(chars, codes, 2, "bigram"),
                tokens.ngrams(chars, np.where(chars.is_digit, ord("0"), codes), 4, "tetragram"),
            ],
            WORDS: [words, tokens.whole_texts(chars, codes, "cell")],
            SHAPES: [
                *shapes,
                *tokens.magnitudes(chars, numbers),
                tokens.binned(statistics, np.flatnonzero(layout.column != PAGE)),
            ],
            HEADER: schema.hashed,
            NEIGHBOURS: _neighbour_tokens(layout, signature) if self.keep_order else [],
            TABLE: [
                Tokens(layout.pages[layout.table[family.row]], family.hash).renamed("table")
                for family in signature
            ],
        }
        if self.compare_columns:
            hashed[NEIGHBOURS].append(standings(layout, shapes[0], numbers))
        occurrences: dict[int, list[tuple[Ints, Hashes]]] = {
            kind: [(family.row, family.hash >> (32 - ID_BITS)) for family in families]
            for kind, families in hashed.items()
        }
        occurrences[KNOWN_WORDS] = [self._known(words)]
        occurrences[KNOWN_HEADER_WORDS] = list(map(self._known, schema.words))
        bags = count_features(occurrences, len(layout), N_KINDS)
        kinds = np.tile(np.arange(N_KINDS), len(layout))
        deep, wide = self._deep(bags, kinds), _wide(bags, kinds)
        return Features(layout, deep, wide, statistics, (layout.column - PAGE) * self.keep_order)

    def _known(self, words: Tokens) -> tuple[Ints, Hashes]:
        index = np.searchsorted(self.vocabulary, words.hash)
        is_known = np.append(self.vocabulary, np.uint32(0))[index] == words.hash
        is_known &= index < len(self.vocabulary)
        return words.row[is_known], index[is_known].astype(np.uint32)

    def _deep(self, bags: Bags, kinds: Ints) -> Bags:
        is_deep = kinds < N_DEEP_KINDS
        bags = bags.where(is_deep)
        is_hashed, n_hashed = bags.of_entries(kinds[is_deep] >= NGRAMS), self.hashed_rows
        ids = np.where(is_hashed, remainders(bags.ids, n_hashed), bags.ids + n_hashed)
        return Bags(ids, bags.weights, bags.offsets)


def _wide(bags: Bags, kinds: Ints) -> Bags:
    is_wide = kinds >= NGRAMS
    bags = bags.where(is_wide)
    weights = bags.weights * bags.of_entries(_WIDE_WEIGHTS[kinds[is_wide]])
    return Bags(bags.ids, weights, bags.offsets[:: N_KINDS - NGRAMS])


def sample_cells(column: list[str]) -> tuple[list[str], tuple[float, int, int]]:
    """Distinct values from all along a column, and the counts that the statistics need."""
    values = present_values(column)
    present_share = len(values) / (len(column) or 1)
    if len(values) > MAX_CELLS:
        values = [values[i * len(values) // MAX_CELLS] for i in range(MAX_CELLS)]
    distinct = list(dict.fromkeys(values))
    counts = (present_share, len(values), len(distinct))
    if sum(map(len, distinct)) > MAX_CELL_CHARACTERS:
        distinct = [cell[:MAX_CELL_CHARACTERS] for cell in distinct]
        distinct = distinct[:: 1 + sum(map(len, distinct)) // MAX_COLUMN_CHARACTERS]
    return distinct, counts


def _cells(table: Table) -> list[list[str]]:
    context = table.context
    return [[context.page_title, context.page_intro, context.section_text], *table.columns]


def _neighbour_tokens(layout: Layout, signature: list[Tokens]) -> list[Tokens]:
    rows = np.flatnonzero(layout.column != PAGE)
    to_right = layout.sizes[layout.table] - layout.column - 2
    families = [
        Tokens(rows, salted(layout.column[rows], "from left")),
        Tokens(rows, salted(to_right[rows], "from right")),
    ]
    for family in signature:
        column = layout.column[family.row]
        left = family.where((column != PAGE) & (to_right[family.row] > 0)).renamed("left")
        right = family.where(column > 0).renamed("right")
        families += [left._replace(row=left.row + 1), right._replace(row=right.row - 1)]
    return families
