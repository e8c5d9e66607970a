"""The pre-trained encoder, which has seen no labels. Benchmarks start from it too."""

from pathlib import Path

import watchog
from recipe.company import company_tables

EPOCHS = 4


def pretrained_encoder(data: Path, work: Path) -> Path:
    out = work / "encoder"
    if not out.exists():
        wikipedia = sorted((data / "unlabelled").glob("wikipedia-*.jsonl.gz"))[:2]
        # These are scarcer than Wikipedia's tables, and more like what users bring.
        open_data, company = (
            data / "unlabelled" / "opendata.jsonl.gz",
            company_tables(data, "train"),
        )
        watchog.pretrain([wikipedia, [open_data, company] * 2], out, epochs=EPOCHS)
    return out
