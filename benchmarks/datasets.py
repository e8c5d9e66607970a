"""The labelled benchmarks' splits."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from watchog import Table, read_tables

N_FOLDS = 5


@dataclass(frozen=True)
class Splits:
    train: list[Table]
    valid: list[Table] | None
    """None where `train` is left to hold out its own."""
    test: list[Table]


@cache
def load_splits(folder: Path, task: str, fold: int = 0) -> Splits:
    """A folder of train, valid and test files, or of folds, with the labels of one task."""

    def read(*names: str) -> list[Table]:
        tables = read_tables([folder / f"{name}.jsonl.gz" for name in names])
        if task == "types":
            return [replace(table, relations=[]) for table in tables]
        return [replace(table, types={}) for table in tables]

    if has_folds(folder):
        rest = [f"fold{other}" for other in range(N_FOLDS) if other != fold]
        return Splits(read(*rest), None, read(f"fold{fold}"))
    return Splits(read("train"), read("valid"), read("test"))


def has_folds(folder: Path) -> bool:
    return (folder / "fold0.jsonl.gz").exists()


def name_and_task(dataset: str) -> tuple[str, str]:
    """`wikidata:relations` names a task; `sotab-relations` implies one."""
    name, _, task = dataset.partition(":")
    return name, task or ("relations" if name.endswith("relations") else "types")
