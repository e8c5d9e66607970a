"""Teach the built-in model an in-house type from five columns, and see what else changes.

Made-up columns of four in-house types are planted in real open-data tables. One type at a time is
taught, so the other three are look-alikes that it must not claim.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Literal

import cyclopts

import watchog
from benchmarks.review_labelling import annotator_taught, labelled_items
from watchog.model.folder import ModelFolder
from watchog.review.adapting.frozen import FrozenModel
from watchog.review.pool import Pool
from watchog.table import Table
from watchog.training.evaluation import f1

Maker = tuple[list[str], Callable[[Random], str]]


def _digits(rng: Random, count: int) -> str:
    return "".join(rng.choices("0123456789", k=count))


def _letters(rng: Random, count: int) -> str:
    return "".join(rng.choices("ABCDEFGHJKLMNPRSTUVWXYZ", k=count))


# Settings were chosen on the `valid` types alone.
IN_HOUSE: dict[str, dict[str, Maker]] = {
    "valid": {
        "claim_number": (
            ["claim", "Claim No", "clm_id", "case_ref", "reference", "id", "file"],
            lambda rng: f"CL{rng.randint(18, 25)}/{_digits(rng, 5)}",
        ),
        "staff_number": (
            ["employee", "Staff ID", "emp_no", "owner", "approved_by", "id", "badge"],
            lambda rng: f"E{_digits(rng, 6)}",
        ),
        "shelf": (
            ["bin", "Shelf", "location", "slot", "pick_face", "code", "from"],
            lambda rng: f"{_letters(rng, 1)}-{rng.randint(1, 40):02}-{rng.randint(1, 6)}",
        ),
        "service_tier": (
            ["tier", "Plan", "level", "sla", "package", "type", "class"],
            lambda rng: rng.choice(["Core", "Core Plus", "Summit", "Summit Max", "Legacy"]),
        ),
    },
    "test": {
        "order_code": (
            ["order", "Order No", "so_number", "order_ref", "reference", "id", "document"],
            lambda rng: f"SO-{rng.randint(2019, 2026)}-{_digits(rng, 6)}",
        ),
        "part_number": (
            ["part", "Part No", "sku", "item", "component", "code", "material"],
            lambda rng: f"{_letters(rng, 3)}{_digits(rng, 4)}-{_letters(rng, 1)}",
        ),
        "cost_centre": (
            ["cost_centre", "CC", "charge_to", "account", "budget line", "code", "unit"],
            lambda rng: (
                f"{rng.randint(41, 48)}{_digits(rng, 2)}.{_digits(rng, 3)}.0{rng.randint(1, 4)}"
            ),
        ),
        "pipeline_stage": (
            ["stage", "Deal Stage", "phase", "status", "step", "state", "funnel"],
            lambda rng: rng.choice(["Scouted", "Pitched", "Papering", "Inked", "Parked", "Lost"]),
        ),
    },
}
PLANTED_SHARE = 0.4
N_EXAMPLES = 5
N_POOL_TABLES = 300
N_COPIES = 3


def planted(tables: list[Table], makers: dict[str, Maker], rng: Random) -> list[Table]:
    """The tables, some with one more column. Only those columns are labelled."""
    result = []
    for table in tables:
        table = replace(table, types={})
        if rng.random() < PLANTED_SHARE:
            name, width = rng.choice(list(makers)), len(table.columns)
            headers, make = makers[name]
            table = replace(
                table,
                columns=[*table.columns, [make(rng) for _ in range(table.n_rows or 1)]],
                headers=table.headers and [*table.headers, rng.choice(headers)],
                types={width: [name]},
            ).select_columns(rng.sample(range(width + 1), width + 1))
        result.append(table)
    return result


def type_f1(annotator: watchog.Annotator, tables: list[Table], name: str) -> float:
    """Over every column of the tables, so that claiming any other one is a false positive."""
    verdicts = [
        (column.type == name, annotation.table.types.get(column.index) == [name])
        for annotation in annotator.annotate_tables(tables)
        for column in annotation.columns
    ]
    named, true = map(sum, zip(*verdicts, strict=True))
    return 100 * f1(sum(map(all, verdicts)), named, true)


def main(*, data: Path, split: Literal["valid", "test"] = "test", seeds: int = 3) -> None:
    """Each type's F1, and the micro F1 on the open-data benchmark before and after."""
    folder, makers = ModelFolder.read(None), IN_HOUSE[split]
    training = list(watchog.read_tables(data / "opendata/train.jsonl.gz"))
    held_out = list(watchog.read_tables(data / f"opendata/{split}.jsonl.gz"))

    def everyday_f1(annotator: watchog.Annotator) -> float:
        return 100 * watchog.evaluate(held_out, annotator, min_support=10)["types"].micro_f1

    print(f"open data before: {everyday_f1(watchog.Annotator(folder)):.1f}")
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in makers}
    for rng in map(Random, range(seeds)):
        tables = planted(rng.sample(training, N_POOL_TABLES), makers, rng)
        scored = planted(held_out * N_COPIES, makers, rng)
        pool, truth = Pool(FrozenModel(folder), tables, len(tables)), labelled_items(tables)
        for name, found in results.items():
            examples = rng.sample([item for item in truth if truth[item] == name], N_EXAMPLES)
            annotator = annotator_taught(pool, dict.fromkeys(examples, name))
            found.append((type_f1(annotator, scored, name), everyday_f1(annotator)))
    for name, found in results.items():
        new, old = zip(*found, strict=True)
        print(
            f"{name}: F1 {fmean(new):.1f} (lowest {min(new):.1f}); lowest open data {min(old):.1f}"
        )


if __name__ == "__main__":
    cyclopts.run(main)
