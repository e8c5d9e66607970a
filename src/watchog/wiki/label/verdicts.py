"""Judging annotations: drawing a sample, and estimating accuracy from verdicts (Table 1)."""

import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from watchog.errors import OnError, UsageError, WatchogError
from watchog.grid import Grid
from watchog.io import Source
from watchog.output import replacing
from watchog.table import PAGE, Relation, Table
from watchog.wiki.inputs import Paths, StrPath, as_paths, numbered_lines, read_whole

VERDICTS_VERSION = 1
EXAMPLE_ROWS = 5

Verdicts = dict[tuple[str, Relation], bool]
"""Whether each judged annotation is right, by its table's id and its relation."""


@dataclass
class Estimate:
    """One relation's annotations by one method."""

    relation: str
    method: str
    tables: int = 0
    annotations: int = 0
    judged: int = 0
    correct: int = 0


def wilson_interval(correct: int, judged: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% score interval of a proportion."""
    if not judged:
        return 0.0, 1.0
    centre = (correct + z**2 / 2) / (judged + z**2)
    spread = z * math.sqrt(correct * (judged - correct) / judged + z**2 / 4) / (judged + z**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)


def read_verdicts(paths: Paths) -> Verdicts:
    """The lines whose `correct` is true or false. A later verdict replaces an earlier one."""
    verdicts: Verdicts = {}
    for path in as_paths(paths):
        for number, line in numbered_lines(path):
            verdicts |= _parse_verdict(line, f"{path}, line {number}")
    return verdicts


def _parse_verdict(line: bytes, place: str) -> Verdicts:
    try:
        entry = json.loads(line)
    except ValueError:
        entry = None
    match entry:
        case {"version": int(version)} if version > VERDICTS_VERSION:
            raise WatchogError(f"{place}: verdicts version {version} needs a newer Watchog.")
        case {
            "id": str(id_),
            "relation": [int(subject), int(object_), str(label)],
            "correct": True | False | None as correct,
        }:
            return {} if correct is None else {(id_, Relation(subject, object_, label)): correct}
    raise WatchogError(
        f"{place}: a verdict is a JSON object with 'id', 'relation', "
        "and 'correct' as true, false or null."
    )


def draw_sample(
    labelled: Source,
    *,
    size: int = 20,
    verdicts: Paths = (),
    seed: int = 0,
    on_error: OnError = None,
) -> list[dict[str, Any]]:
    """Up to `size` annotations of each relation and method to judge, drawn uniformly.

    Those that the files `verdicts` judge already are left out.
    """
    if size < 1:
        raise UsageError("--size must be at least 1.")
    rng, judged = random.Random(seed), read_verdicts(verdicts)
    drawn: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    seen: dict[tuple[str, str], int] = defaultdict(int)
    for table in read_whole(labelled, on_error):
        for relation, method in _annotations(table):
            if (table.id, relation) in judged:
                continue
            group = relation.label, method
            seen[group] += 1
            if seen[group] <= size:
                drawn[group].append(_question(table, relation, method))
            elif (place := rng.randrange(seen[group])) < size:
                drawn[group][place] = _question(table, relation, method)
    return [question for group in sorted(drawn) for question in drawn[group]]


def write_sample(
    questions: list[dict[str, Any]], path: StrPath, *, overwrite: bool = False
) -> None:
    """Write what `draw_sample` drew as JSON Lines, for a person to set each `correct`."""
    lines = "".join(json.dumps(question, ensure_ascii=False) + "\n" for question in questions)
    with replacing(Path(path), overwrite=overwrite, private=True) as draft:
        draft.write_text(lines, encoding="utf-8", errors="backslashreplace")


def estimate_accuracy(
    labelled: Source, *, verdicts: Paths = (), on_error: OnError = None
) -> list[Estimate]:
    """Count each relation's annotations by each method, and how the files `verdicts` judge them."""
    estimates: dict[tuple[str, str], Estimate] = {}
    judged = read_verdicts(verdicts)
    for table in read_whole(labelled, on_error):
        groups = set()
        for relation, method in _annotations(table):
            groups.add(group := (relation.label, method))
            estimate = estimates.setdefault(group, Estimate(*group))
            estimate.annotations += 1
            if (correct := judged.get((table.id, relation))) is not None:
                estimate.judged += 1
                estimate.correct += correct
        for group in groups:
            estimates[group].tables += 1
    return [estimates[group] for group in sorted(estimates)]


def statistics_grid(estimates: list[Estimate]) -> Grid:
    headers = ["Relation", "Method", "Tables", "Annotations", "Judged", "Accuracy (95% interval)"]
    rows = []
    for each in estimates:
        low, high = wilson_interval(each.correct, each.judged)
        counts = (f"{count:,}" for count in (each.tables, each.annotations, each.judged))
        share = f"{each.correct / each.judged:.2f} ({low:.2f} to {high:.2f})" if each.judged else ""
        rows.append([each.relation, each.method, *counts, share])
    return Grid("Annotations", headers, rows, numeric=[2, 3, 4])


def _annotations(table: Table) -> Iterator[tuple[Relation, str]]:
    for relation, evidence in with_evidence(table):
        yield relation, str(evidence.get("method", "given"))


def with_evidence(table: Table) -> Iterator[tuple[Relation, dict[str, Any]]]:
    for position, relation in enumerate(table.relations):
        evidence = table.evidence[position] if table.evidence else None
        yield relation, evidence if isinstance(evidence, dict) else {}


def _question(table: Table, relation: Relation, method: str) -> dict[str, Any]:
    title = table.context.page_title
    headers = table.headers or [""] * len(table.columns)
    ends = [[title] * EXAMPLE_ROWS if i == PAGE else table.columns[i] for i in relation[:2]]
    return {
        "correct": None,
        "relation": relation,
        "between": ["(the page)" if i == PAGE else headers[i] for i in relation[:2]],
        "examples": list(zip(ends[0][:EXAMPLE_ROWS], ends[1], strict=False)),
        "page_title": title,
        "section_title": table.context.section_title,
        "headers": headers,
        "method": method,
        "id": table.id,
        "version": VERDICTS_VERSION,
    }
