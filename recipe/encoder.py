"""The pre-trained encoder, which has seen no labels. Benchmarks start from it too."""

from pathlib import Path

import watchog


def pretrained_encoder(data: Path, work: Path) -> Path:
    out = work / "encoder"
    if not out.exists():
        wikipedia = sorted((data / "unlabelled").glob("wikipedia-*.jsonl.gz"))
        # Open data is scarce, and most like what users bring.
        watchog.pretrain(wikipedia + [data / "unlabelled" / "opendata.jsonl.gz"] * 2, out)
    return out
