"""What `train --extend` costs a model on company tables, and how well it learns the new types.

Made-up columns of four in-house types are planted in real tables: 50 in training tables, to learn
from, and more in the split's tables. The model's own accuracy is scored with nothing planted.
"""

import tempfile
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Literal

import cyclopts

import watchog
from benchmarks.company import VERDICTS, cases, shares
from benchmarks.results import markdown
from recipe.company import company_tables
from watchog.table import OTHER, Table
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
N_EXAMPLES = 50
N_SCORED = 120


def planted(tables: list[Table], makers: dict[str, Maker], rng: Random) -> list[Table]:
    """Each table with one more column, which alone is labelled."""
    result = []
    for table, name in zip(tables, cycle(makers)):
        (headers, make), width = makers[name], len(table.columns)
        table = Table(
            table.id,
            [*table.columns, [make(rng) for _ in range(table.n_rows or 1)]],
            [*table.headers, rng.choice(headers)],
            types={width: [name]},
            name=table.name,
        )
        result.append(table.select_columns(rng.sample(range(width + 1), width + 1)))
    return result


def new_types_f1(annotator: watchog.Annotator, tables: list[Table], names: set[str]) -> float:
    """Over every column of the tables, so that claiming any other one is a false positive."""
    found = [
        (column.type, *annotation.table.types.get(column.index, [None]))
        for annotation in annotator.annotate_tables(tables)
        for column in annotation.columns
    ]
    right = sum(said == true and true in names for said, true in found)
    return f1(right, sum(said in names for said, _ in found), len(tables))


def main(
    *, data: Path, split: Literal["valid", "test"] = "test", model: Path | None = None
) -> None:
    """Each row is of the split's columns that some built-in type fits."""
    rng, makers, tables = Random(0), IN_HOUSE[split], company_tables(data, split)
    labelled = planted(rng.sample(company_tables(data, "train"), N_EXAMPLES), makers, rng)
    with tempfile.TemporaryDirectory() as folder:
        extended = watchog.train(labelled, Path(folder, "model"), start=model, extend=True)
    rows = [
        [name, *shares([x for x in cases(annotator, tables) if x.label.type != OTHER])]
        for name, annotator in {"Before": watchog.Annotator.load(model), "After": extended}.items()
    ]
    print(markdown(["", *VERDICTS], rows))
    scored = planted(rng.sample(tables, N_SCORED), makers, rng)
    print(f"F1 of the new types: {new_types_f1(extended, scored, set(makers)):.1%}")


if __name__ == "__main__":
    cyclopts.run(main)
