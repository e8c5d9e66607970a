"""The built-in model on tables in other languages, and from business, science and logs."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Literal

import cyclopts

from benchmarks.results import markdown
from watchog import Annotator, Table

VERDICTS = ("Right", "Abstained", "Wrong")


def main(*, split: Literal["valid", "test"] = "test", model: Path | None = None) -> None:
    """Lists each miss, then the counts. Abstaining is right where no type fits."""
    domains = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[split]
    annotator, rows = Annotator.load(model), []
    for domain, tables in domains.items():
        counts = Counter[str]()
        for name, entry in tables.items():
            headers, *cells = (line.split(";") for line in entry["rows"].splitlines())
            table = Table(name, list(map(list, zip(*cells, strict=True))), headers)
            columns = annotator.annotate(table).columns
            for column, expected in zip(columns, entry["types"].split(), strict=True):
                if (column.type or "-") in expected.split("|"):
                    counts["Right"] += 1
                    continue
                counts["Wrong" if column.type else "Abstained"] += 1
                print(f"{name}, {column.header}: {column.type} {column.confidence}, not {expected}")
        rows.append([domain, counts.total(), *(counts[verdict] for verdict in VERDICTS)])
    print(markdown(["", "Columns", *VERDICTS], rows))


if __name__ == "__main__":
    cyclopts.run(main)
