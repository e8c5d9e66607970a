"""Each command on a small and a large input: python -m benchmarks.commands --data DIR

`wiki_speed` times the larger steps of `wiki`, and `review_speed` the page of `review`.
"""

import tempfile
from pathlib import Path

import cyclopts

from benchmarks.options import Several
from benchmarks.process import measure
from benchmarks.results import markdown

EXAMPLES = Path(__file__).parent.parent / "examples"
# A later command may read what an earlier one wrote.
COMMANDS = {
    "types": "types",
    "annotate": "annotate {tables} --format json",
    "scan": "scan {tables} --out {out}/scan",
    "scan, unchanged": "scan {tables} --out {out}/scan",
    "diff": "diff {out}/scan {out}/scan",
    "export, csv": "export {out}/scan --to csv --out {out}/columns.csv",
    "export, dbt": "export {out}/scan --to dbt --out {out}/sources.yml",
    "export, datahub": "export {out}/scan --to datahub --out {out}/datahub.json",
    "embed": "embed {tables} --out {out}/columns.index",
    "similar": "similar {query} --in {out}/columns.index",
    "suggest-columns": "suggest-columns {query} --in {out}/columns.index",
    "pretrain, 1 epoch": "pretrain {tables} --out {out}/encoder --epochs 1 --set word_vectors=none",
    "train --extend": "train {labelled} --extend --out {out}/extended",
    "train": "train {labelled} --out {out}/model",
    "evaluate": "evaluate {labelled} --model {out}/model",
}


def main(*, data: Path, only: Several[str] = tuple(COMMANDS)) -> None:
    """The small inputs are the examples. The large are company tables, and `viznet`'s labels."""
    inputs = [
        {"tables": EXAMPLES / "orders", "labelled": EXAMPLES / "order-labels.csv"},
        {"tables": data / "company/tables.jsonl.gz", "labelled": data / "viznet/train.jsonl.gz"},
    ]
    rows = {name: [f"`{name}`"] for name in only}
    for paths in inputs:
        with tempfile.TemporaryDirectory() as out:
            fields = paths | {"out": out, "query": EXAMPLES / "people.csv"}
            for name, row in rows.items():
                cost = measure([word.format_map(fields) for word in COMMANDS[name].split()])
                row += [f"{cost.seconds:.1f}", f"{cost.memory:,.0f}"]
                print(*row, flush=True)
    print(markdown(["Command", "Small: seconds", "MB", "Large: seconds", "MB"], rows.values()))


if __name__ == "__main__":
    cyclopts.run(main)
