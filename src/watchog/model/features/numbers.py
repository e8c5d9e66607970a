"""The numbers inside cells, read the same with either decimal mark."""

from dataclasses import dataclass

import numpy as np

from watchog.model.arrays import Bools, Floats, Ints, offsets_of, owners_of, ranks_of, run_starts
from watchog.model.features.characters import Characters

_LARGEST_EXPONENT = 24
_TENS = 10.0 ** np.arange(-_LARGEST_EXPONENT, _LARGEST_EXPONENT + 1)
_LUHN_DOUBLED = np.array([0, 2, 4, 6, 8, 1, 3, 5, 7, 9])
_SHORTEST_CHECKED_CODE = 8


@dataclass(frozen=True)
class Numbers:
    """One entry for each number, in reading order."""

    text: Ints
    value: Floats
    decimals: Ints
    length: Ints


def separators(chars: Characters) -> Bools:
    """The points and commas that stand between two digits."""
    is_mark = (chars.codes == ord(".")) | (chars.codes == ord(","))
    is_separator: Bools = is_mark & np.roll(chars.is_digit, 1) & np.roll(chars.is_digit, -1)
    return is_separator


def find_numbers(chars: Characters) -> Numbers:
    is_separator = separators(chars)
    edges = np.flatnonzero(np.diff(chars.is_digit | is_separator))
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    point = _decimal_points(chars, np.flatnonzero(is_separator), starts, ends)
    decimals = np.maximum(ends - point - 1, 0)

    digits_before = np.cumsum(chars.is_digit)
    n_digits = digits_before[ends - 1] - digits_before[starts - 1]
    number = owners_of(n_digits)
    exponent = (n_digits - decimals - 1)[number] - ranks_of(n_digits)
    tens = _TENS[exponent.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT) + _LARGEST_EXPONENT]
    value = np.bincount(number, (chars.codes[chars.is_digit] - ord("0")) * tens, len(starts))
    # The dash in 2020-21 or A-4 is no minus sign.
    follows_word = (chars.is_digit | chars.is_letter)[starts - 2]
    negative = (chars.codes[starts - 1] == ord("-")) & ~follows_word
    return Numbers(
        chars.text[starts], np.where(negative, -value, value), decimals, ends - starts + negative
    )


def _decimal_points(chars: Characters, marks: Ints, starts: Ints, ends: Ints) -> Ints:
    """The position of each number's decimal mark, or of its end where it has none."""
    number = np.searchsorted(starts, marks, side="right") - 1
    is_comma = chars.codes[marks] == ord(",")
    is_last = np.roll(run_starts(number), -1)
    is_first = run_starts(number)
    repeats = ~is_first & ~run_starts(is_comma)
    # 1,234 is a thousand, unless the column shows elsewhere that its commas are decimal marks.
    could_group = (ends[number] - marks == 4) & (marks - starts[number] <= 3)
    could_group &= chars.codes[starts[number]] != ord("0")
    shows_decimal_comma = is_comma & is_first & is_last & ~could_group
    group = chars.group[marks]
    decimal_comma = np.bincount(group[shows_decimal_comma], minlength=chars.n_groups) > 0
    groups_thousands = repeats | (is_comma & is_first & could_group & ~decimal_comma[group])
    is_decimal = is_last & ~groups_thousands
    point = ends.copy()
    point[number[is_decimal]] = marks[is_decimal]
    return point


def check_digits(chars: Characters) -> list[Bools]:
    """Which texts pass the Luhn (cards), GS1 (barcodes) and modulo 11 (ISBN, ISSN) checks."""
    positions = np.flatnonzero(chars.is_digit)
    text = chars.text[positions]
    n_digits = np.bincount(text, minlength=len(chars.lengths))
    is_long = n_digits >= _SHORTEST_CHECKED_CODE
    positions, text = positions[is_long[text]], text[is_long[text]]
    digit = chars.codes[positions].astype(np.int64) - ord("0")
    from_right = offsets_of(n_digits * is_long)[1:][text] - np.arange(len(text)) - 1
    is_odd = from_right & 1
    checks = (
        (np.where(is_odd, _LUHN_DOUBLED[digit], digit), 10),
        (digit * (1 + 2 * is_odd), 10),
        (digit * (from_right + 1), 11),
    )
    return [
        is_long & (np.bincount(text, terms, len(n_digits)).astype(np.int64) % modulus == 0)
        for terms, modulus in checks
    ]
