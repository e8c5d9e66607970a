"""How a text file separates and quotes its cells: we list what is plausible, CleverCSV chooses."""

import re
from itertools import groupby
from typing import NamedTuple

from watchog.table import present_values

_USUAL = ",;\t|"
_UNUSUAL = "\x1f\x01~^¦§: "
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 20_000
_QUOTED = re.compile(r'"(?<![^,;\t|: \r\n]")[^"]*(""[^"]*)*"')
_BARE_COMMA = re.compile(",(?! )")
_NUMBER = re.compile(r"\W{0,2}(\d+|\d{1,3}([. ]\d{3})+)(,\d+)?\W{0,2}")


class Dialect(NamedTuple):
    """Arguments of `csv.reader`."""

    delimiter: str
    quotechar: str | None = '"'
    escapechar: str | None = None


ONE_COLUMN = Dialect("\x1e")


def detect_dialect(text: str, delimiter: str | None = None) -> Dialect:
    """The dialect of a file that starts with this text."""
    sample = _first_lines(text.lstrip())
    candidates = []
    for each in [delimiter] if delimiter else _plausible_delimiters(sample):
        plausible, evidence = _plausible_quoting(text, sample, each)
        candidates += plausible
        for position in evidence:
            if position > len(sample):
                sample += "\n" + _first_lines(text[text.rfind("\n", 0, position) + 1 :])
    if len(candidates) < 2:
        return candidates[0] if candidates else ONE_COLUMN
    return _most_consistent(sample, candidates)


def _plausible_quoting(text: str, sample: str, delimiter: str) -> tuple[list[Dialect], list[int]]:
    """Dialects with this delimiter, in the order that breaks ties, and where their signs are."""
    separator = re.escape(delimiter)
    inside = f"[^{separator}\r\n]"
    dialects, evidence = [Dialect(delimiter)], []
    if "'" in sample and re.search(f"'(?<!{inside}')[^'\n]*'(?!{inside})", sample):
        dialects.insert(0, Dialect(delimiter, "'"))
    if escape := re.search(rf'\\[{separator}"]', text):
        # A path may end a cell with a backslash, but \" within a cell is nothing but an escape.
        is_certain = re.search(rf'\\"(?!"){inside}', text)
        dialects.insert(0 if is_certain else len(dialects), Dialect(delimiter, escapechar="\\"))
        evidence.append(escape.start())
    if delimiter in "\t|":
        # Database exports quote nothing, so a cell may start with a quote that it never closes.
        closed = f'(?:[^"]++|"")*+"(?!{inside})'
        unclosed = f'(?=[^"\n]*+\n)(?=[^{separator}]{{0,999}}{separator})'
        cells = re.finditer(f'"(?<!{inside}")(?:{closed}|(?P<stray>{unclosed}))', text)
        if stray := next((cell for cell in cells if cell["stray"] is not None), None):
            dialects.append(Dialect(delimiter, None))
            evidence.append(stray.start())
    return dialects, evidence


def _first_lines(text: str) -> str:
    return "".join(text[:_SAMPLE_CHARACTERS].splitlines(keepends=True)[:_SAMPLE_LINES])


def _plausible_delimiters(sample: str) -> list[str]:
    lines = [line.strip(" ") for line in _QUOTED.sub("q", sample).splitlines() if line.strip()]
    if _is_one_named_column(lines):
        return []
    spread = {each: sum(each in x for x in lines) if each in sample else 0 for each in _USUAL}
    most = max(spread.values())
    if most and (2 * most > len(lines) or any(each in lines[0] for each in _USUAL)):
        # A comma before a space is punctuation, unless nothing else is as widespread.
        if max(spread[each] for each in _USUAL if each != ",") >= 0.6 * most:
            spread[","] = sum(bool(_BARE_COMMA.search(line)) for line in lines)
        return [each for each in _USUAL if 2 * spread[each] >= most]
    unusual = [each for each in _UNUSUAL if len(lines) > 1 and _splits_evenly(lines, each)]
    # A short table may hide among many lines of notes.
    return unusual[:1] or [each for each in _USUAL if _has_even_run(lines, each)]


def _is_one_named_column(lines: list[str]) -> bool:
    """Whether the lines are a short name, then values whose commas are their own."""
    if len(lines) < 2 or lines[0].count(" ") > 2 or any(each in lines[0] for each in _USUAL):
        return False
    values = "\n".join(lines[1:])
    is_prose = "," in values and not re.search(
        r",(?! )|[;\t|]|(^|, )[-\d.]+,", values, re.MULTILINE
    )
    return is_prose or ("," in values and all(map(_NUMBER.fullmatch, present_values(lines[1:]))))


def _splits_evenly(lines: list[str], delimiter: str) -> bool:
    rows = [line.split(delimiter if delimiter != " " else None) for line in lines]
    if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    if delimiter == ":":  # Not times, URLs, hardware addresses or `key: value` lines.
        return all(re.fullmatch(r"[^\W\d][\w ]{2,}|id", cell, re.IGNORECASE) for cell in rows[0])
    if delimiter == " ":  # Not names or street addresses.
        columns = zip(*rows[1:], strict=True)
        numeric = [all(re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", c) for c in cs) for cs in columns]
        is_named = not any(map(str.isdigit, "".join(cell[0] for cell in rows[0])))
        return any(numeric[1:]) and (is_named or "." in lines[0])
    return True


def _has_even_run(lines: list[str], delimiter: str) -> bool:
    """Whether most lines that have the delimiter are together, and have it equally often."""
    counts = [len(re.findall(re.escape(delimiter) + "(?! )", line)) for line in lines]
    longest = max((len(list(run)) for count, run in groupby(counts) if count), default=0)
    return longest >= max(3, 0.6 * sum(map(bool, counts)))


def _most_consistent(sample: str, candidates: list[Dialect]) -> Dialect:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    theirs = {
        SimpleDialect(each.delimiter, each.quotechar or "", each.escapechar or ""): each
        for each in candidates
    }
    # Blank lines say nothing of a dialect, yet CleverCSV counts them as ragged rows.
    sample = "\n".join(filter(str.strip, sample.replace("\0", "").splitlines()))
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(theirs))
    return theirs[max(theirs, key=lambda dialect: scores[dialect].Q or 0)]
