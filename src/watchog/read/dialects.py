"""How a text file separates and quotes its cells: we list what is plausible, CleverCSV chooses."""

import re
from typing import NamedTuple

_USUAL = ",;\t|"
_UNUSUAL = "\x1f\x01~^¦§: "
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 20_000
_QUOTED = re.compile(r'(?<![^,;\t|: \r\n])"[^"]*(""[^"]*)*"')
_NUMBER = re.compile(r"\W{0,2}(\d+|\d{1,3}([. ]\d{3})+)(,\d+)?\W{0,2}")


class Dialect(NamedTuple):
    """Arguments of `csv.reader`."""

    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None


ONE_COLUMN = Dialect("\x1e")


def detect_dialect(text: str, delimiter: str | None = None) -> Dialect:
    """The dialect of a file that starts with this text."""
    sample = "".join(text[:_SAMPLE_CHARACTERS].lstrip().splitlines(keepends=True)[:_SAMPLE_LINES])
    candidates = []
    for each in [delimiter] if delimiter else _plausible_delimiters(sample):
        cell_edge = f"[^{re.escape(each)}\r\n]"
        quotes = "\"'" if re.search(f"(?<!{cell_edge})'[^'\n]*'(?!{cell_edge})", sample) else '"'
        escaped = re.findall(rf'\\[{re.escape(each)}"]', text) and _lines_with("\\", text)
        sample += escaped or ""
        for quote in reversed(quotes):
            candidates.append(Dialect(each, quote))
            if escaped:
                candidates.append(Dialect(each, quote, "\\"))
    if len(candidates) < 2:
        return candidates[0] if candidates else ONE_COLUMN
    return _most_consistent(sample, candidates)


def _plausible_delimiters(sample: str) -> list[str]:
    lines = [line.strip(" ") for line in _QUOTED.sub("q", sample).splitlines() if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(_NUMBER.fullmatch, lines[1:])):
        return []  # One column of numbers with decimal commas.
    spread = {each: sum(each in line for line in lines) for each in _USUAL}
    most = max(spread.values())
    if most and (2 * most > len(lines) or any(each in lines[0] for each in _USUAL)):
        return [each for each in _USUAL if 2 * spread[each] >= most]
    unusual = [each for each in _UNUSUAL if len(lines) > 1 and _splits_evenly(lines, each)]
    # A short table may hide among many lines of notes.
    return unusual[:1] or [each for each in _USUAL if _has_even_run(lines, each)]


def _splits_evenly(lines: list[str], delimiter: str) -> bool:
    rows = [line.split(delimiter if delimiter != " " else None) for line in lines]
    if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    if delimiter == ":":  # Not times, URLs or hardware addresses.
        return all(re.fullmatch(r"[^\W\d][\w ]{2,}|id", cell, re.IGNORECASE) for cell in rows[0])
    if delimiter == " ":  # Not names or street addresses.
        columns = zip(*rows[1:], strict=True)
        numeric = [all(re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", c) for c in cs) for cs in columns]
        is_named = not any(map(str.isdigit, "".join(cell[0] for cell in rows[0])))
        return any(numeric[1:]) and (is_named or "." in lines[0])
    return True


def _has_even_run(lines: list[str], delimiter: str) -> bool:
    counts = [len(re.findall(re.escape(delimiter) + "(?! )", line)) for line in lines]
    return any(a == b == c > 1 for a, b, c in zip(counts, counts[1:], counts[2:], strict=False))


def _lines_with(mark: str, text: str) -> str:
    lines = [line for line in text.splitlines() if mark in line and len(line) < 2_000]
    return "".join(f"\n{line}" for line in lines[:10])


def _most_consistent(sample: str, candidates: list[Dialect]) -> Dialect:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    theirs = {SimpleDialect(*(part or "" for part in each)): each for each in candidates}
    # Blank lines say nothing of a dialect, yet CleverCSV counts them as ragged rows.
    sample = "\n".join(filter(str.strip, sample.splitlines()))
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(theirs))
    return theirs[max(theirs, key=lambda dialect: scores[dialect].Q or 0)]
