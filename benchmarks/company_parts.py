"""What pre-training and pseudo-labels add on company tables.

Each run trains on a quarter of the labelled training tables alone, and is scored on validation.
"""

import tempfile
from pathlib import Path
from random import Random

import cyclopts

import watchog
from benchmarks.company import VERDICTS, shares, typed_cases
from benchmarks.results import markdown
from recipe.__main__ import SETTINGS, for_shipping
from recipe.company import company_tables
from recipe.encoder import pretrained_encoder
from watchog import Annotator, Table

EPOCHS = 4
N_UNLABELLED = 2500


def main(*, data: Path, work: Path = Path("build"), earlier: Path | None = None) -> None:
    """`--earlier` is a trained model to start from too, which has seen no company table."""
    tables, validation = company_tables(data, "train"), company_tables(data, "valid")
    Random(0).shuffle(tables)
    labelled = [table for table in tables if table.types]
    few = labelled[: len(labelled) // 4]
    taken = {table.id for table in few}
    rest = [Table(x.id, x.columns, x.headers, name=x.name) for x in tables if x.id not in taken]
    encoder = pretrained_encoder(data, work)
    runs = {
        "No pre-training": ("none", None),
        **({"From the earlier model": (earlier, None)} if earlier else {}),
        "Pre-trained": (encoder, None),
        "And pseudo-labels": (encoder, rest[:N_UNLABELLED]),
    }
    print(f"{sum(len(table.types) for table in few):,} labelled columns", flush=True)
    rows, settings = [], SETTINGS | {"epochs": EPOCHS, "batch_size": 16, "negatives": False}
    for name, (start, unlabelled) in runs.items():
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "model")
            trained = watchog.train(
                few, out, valid=validation, unlabelled=unlabelled, start=start, **settings
            )
        found = typed_cases(Annotator(for_shipping(trained.folder)), validation)
        rows.append([name, *shares(found)])
        print(rows[-1], flush=True)
    print(markdown(["", *VERDICTS], rows))


if __name__ == "__main__":
    cyclopts.run(main)
