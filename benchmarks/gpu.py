"""Time the `watchog` preset on a GPU, and check it against the CPU: python -m benchmarks.gpu

Its tables are made up, so it needs no data folder. It exits with 1 if a check fails.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from random import Random
from unittest.mock import patch

import cyclopts
import numpy as np
import torch
from transformers import AutoTokenizer, BertConfig, BertModel

import watchog
from benchmarks.results import markdown
from watchog.table import PAGE, Relation, Table

MODES = {
    "CPU": {"CUDA_VISIBLE_DEVICES": "", "ACCELERATE_MIXED_PRECISION": "no"},
    "GPU, float32": {"ACCELERATE_MIXED_PRECISION": "no"},
    "GPU, bfloat16": {"ACCELERATE_MIXED_PRECISION": "bf16"},
    "GPU, float16": {"ACCELERATE_MIXED_PRECISION": "fp16"},
}
MOST_GAP = 0.03
"""How far a mode's confidences may be from the CPU's, on average over the columns."""
WORDS = ["red", "green", "blue", "grey", "paris", "rome", "oslo", "lima", "oak", "elm", "ash"]


def main(*, encoder: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    """ENCODER is the transformer that is timed."""
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA GPU, and torch finds none.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    with tempfile.TemporaryDirectory() as scratch:
        print(timings(encoder, Path(scratch)), flush=True)
        table, agrees = agreement(encoder, Path(scratch))
    print(table)
    sys.exit(0 if agrees else 1)


def timings(encoder: str, scratch: Path) -> str:
    tables, started = made_up(2000, height=60, seed=0), time.perf_counter()
    watchog.pretrain(tables, scratch / "encoder", preset="watchog", encoder=encoder, epochs=2)
    pretrained = time.perf_counter()
    options = {"unlabelled": tables, "start": scratch / "encoder", "preset": "watchog"}
    watchog.train(tables[:300], scratch / "model", epochs=3, **options)
    rows = [
        ["`pretrain`, 2 epochs of 2,000 tables", f"{pretrained - started:.0f}"],
        [
            "`train`, 3 epochs of 300, with those unlabelled",
            f"{time.perf_counter() - pretrained:.0f}",
        ],
    ]
    return markdown(["`--preset watchog`, with the export", "Seconds"], rows)


def agreement(encoder: str, scratch: Path) -> tuple[str, bool]:
    """Each mode trains the same models, without dropout, whose draws differ between devices."""
    tokeniser = AutoTokenizer.from_pretrained(encoder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(tokeniser), num_hidden_layers=1, hidden_dropout_prob=0, **sizes
    )
    torch.manual_seed(0)
    for part in (tokeniser, BertModel(config)):
        part.save_pretrained(scratch / "bert")
    encoders = {"Fast": "fast", "Transformer": str(scratch / "bert")}

    # A process settles on its device and precision once, so each run starts one of its own.
    runs = {}
    with ExitStack() as pools:
        for (kind, name), (mode, variables) in product(encoders.items(), MODES.items()):
            pool = pools.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            with patch.dict(os.environ, variables):
                runs[kind, mode] = pool.submit(confidences, name, scratch / f"{kind} {mode}")
    truth = [x for table in made_up(100, 4, seed=2) for (x,) in table.types.values()]
    rows, gaps = [], []
    for (kind, mode), run in runs.items():
        found, on_cpu = run.result(), runs[kind, "CPU"].result()
        gaps.append(np.abs(found - on_cpu).max(axis=1).mean())
        accuracy = np.mean(found.argmax(axis=1) == np.unique(truth, return_inverse=True)[1])
        same = np.mean(found.argmax(axis=1) == on_cpu.argmax(axis=1))
        rows.append([kind, mode, f"{accuracy:.1%}", f"{same:.1%}", f"{gaps[-1]:.4f}"])
    headers = ["Encoder", "Trained on", "Accuracy", "Same type as the CPU's", "Gap in confidence"]
    return markdown(headers, rows), all(gap <= MOST_GAP for gap in gaps)


def confidences(encoder: str, out: Path) -> np.ndarray:
    """Pre-train, train with unlabelled tables, and annotate unseen ones."""
    torch.set_num_threads(1)
    tables, unseen = made_up(200, 4, seed=1), made_up(100, 4, seed=2)
    paper = {} if encoder == "fast" else {"preset": "watchog", "transformer_rate": 1e-3}
    shared = {"encoder": encoder, "dropout": 0, "epochs": 2} | paper
    watchog.pretrain(tables, out / "encoder", word_vectors="none", **shared)
    options = {"unlabelled": tables, "start": out / "encoder", "wide_rows": 4096}
    scorer = watchog.train(tables[:100], out / "model", **options, **shared).scorer
    encoded = scorer.encode([table.without_headers() for table in unseen])
    return scorer.types(encoded)[encoded.layout.column != PAGE]


def made_up(count: int, height: int, seed: int) -> list[Table]:
    """Types share words, so that a short column leaves doubt for models to differ on."""
    rng, tables = Random(seed), []
    for number in range(count):
        kinds = rng.sample(range(8), 4)
        names = [f"kind {WORDS[kind]}" for kind in kinds]
        tables.append(
            Table(
                f"{seed}-{number}",
                [rng.choices(WORDS[kind : kind + 4], k=height) for kind in kinds],
                names,
                types={column: [name] for column, name in enumerate(names)},
                relations=[Relation(0, 1, "rises" if kinds[0] < kinds[1] else "falls")],
            )
        )
    return tables


if __name__ == "__main__":
    cyclopts.run(main)
