"""Annotations as a page, which also says what was not read and what its marks mean."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Literal, NamedTuple, TextIO

from watchog.annotation import Annotation
from watchog.grid import Grid
from watchog.report.grid import card, write_cards


class Gap(NamedTuple):
    """An input that was not read."""

    outcome: Literal["failed", "passed over"]
    why: str
    name: str = ""
    """Where `why` is a clause that does not name the input."""

    def sentence(self) -> str:
        return f"{self.name}: {self.why}." if self.name else self.why


type Gaps = Sequence[Gap]

_TERMS = {
    "Type": "The most specific type that the model is sure of.",
    "? (city)": "The model is sure of no type. Any name in brackets is its best guess.",
    "Confidence": "The model's estimate of the chance that its answer is right, from 0 to 1.",
    "by a person, by a rule": "The answer is from your label store or your rules, not the model.",
    "(page)": "The subject of the page that the table is on.",
    "yes": "The column holds personal data.",
    "possible": "It may hold personal data, and a person should decide.",
    "unread": "It has no value to read, so it was not checked.",
    "No verdict shown": "No personal data was found in the rows that were read. "
    "Of a long table, those are a sample.",
}


def write_annotation_page(annotations: Iterable[Annotation], file: TextIO, gaps: Gaps = ()) -> None:
    """`gaps` may grow while the annotations come."""
    write_cards(_cards(annotations, gaps), file, "annotations", _TERMS)


def _cards(annotations: Iterable[Annotation], gaps: Gaps) -> Iterator[str]:
    n_tables, verdicts = 0, Counter[str]()
    for annotation in annotations:
        n_tables += 1
        verdicts.update(column.privacy.verdict for column in annotation.columns)
        yield card(annotation.grids(), cell=_cell)

    # Only now are these known. The stylesheet moves them to the top.
    counts = {
        "Tables": n_tables,
        "Columns": verdicts.total(),
        "Personal": verdicts["yes"],
        "Possibly personal": verdicts["possible"],
        "Not checked": verdicts["unread"],
        "Inputs not read": len(gaps),
    }
    figures = "".join(f"<div><dt>{name}</dt><dd>{n:,}</dd></div>" for name, n in counts.items())
    yield f'<dl class="card first figures">{figures}</dl>\n'
    if gaps:
        rows = sorted((gap.outcome, gap.sentence()) for gap in gaps)
        grid = Grid("Not read", ["Outcome", "Why"], rows, note="These were not checked.")
        yield card([grid], "first failed", _cell)


def _cell(header: str, text: str) -> str:
    classes = {
        "Type": "chip guess" if text.startswith(("?", "(")) else "chip type",
        "Verdict": f"chip {text}",
        "Outcome": "chip yes" if text == "failed" else "chip",
        "Sample values": "mono muted",
        "Data type": "muted",
    }.get(header)
    return f'<span class="{classes}">{escape(text)}</span>' if classes and text else escape(text)
