"""Annotation speed, beside BERT-base in the same run: python -m benchmarks.speed --data DIR"""

import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median

import cyclopts
import pandas
import torch
from torch.nn.utils.rnn import pad_sequence

import watchog
from benchmarks.results import markdown
from watchog.training.networks.transformer import TransformerEncoder

N_TABLES = 2000
EXAMPLE = Path(__file__).parent.parent / "examples" / "people.csv"
_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def main(*, data: Path) -> None:
    source = watchog.read_tables(data / "unlabelled" / "wikipedia-2.jsonl.gz")
    tables, annotator = list(islice(source, N_TABLES)), watchog.Annotator.load()
    ours = N_TABLES / seconds(lambda: list(annotator.annotate_tables(tables)), 5)

    frame = pandas.concat([pandas.read_csv(EXAMPLE)] * 2, axis=1)
    frame = pandas.concat([frame.set_axis([f"{c} {i}" for i, c in enumerate(frame)], axis=1)] * 12)
    people = next(watchog.read_tables(EXAMPLE))
    narrow, wide = (people.select_columns(list(range(10)) * n) for n in (20, 200))
    command = [sys.executable, "-m", "watchog", "annotate", str(EXAMPLE)]
    process = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 7)
    memory = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *command], text=True)
    rows = [
        ["A small CSV, whole process", f"{process:.2f} s, {memory.strip()} MB"],
        ["A 20-column frame", f"{1000 * seconds(lambda: annotator.annotate(frame), 30):.1f} ms"],
        ["200 columns", f"{1000 * seconds(lambda: annotator.annotate(narrow), 7):.0f} ms"],
        ["2,000 columns", f"{1000 * seconds(lambda: annotator.annotate(wide), 7):.0f} ms"],
        ["Throughput", f"{ours:,.0f} tables/s"],
    ]
    print(markdown(["What", "Median"], rows), end="", flush=True)
    bert, precision = bert_tables_per_second(tables)
    print(f"| BERT-base, {precision} | {bert:.1f} tables/s |\n| Ratio | {ours / bert:.0f} |")


def bert_tables_per_second(tables: list[watchog.Table]) -> tuple[float, str]:
    """A forward pass in length-sorted batches, in the precision that is faster on a trial."""
    encoder = TransformerEncoder.pretrained("google-bert/bert-base-uncased", "marker")
    windows = encoder.serialise([table.without_headers() for table in tables])
    ids = sorted((torch.as_tensor(window.ids) for window in windows), key=len)
    batches = [pad_sequence(ids[i : i + 16], batch_first=True) for i in range(0, len(ids), 16)]

    @torch.inference_mode()
    def run(precision: torch.dtype, batches: list[torch.Tensor]) -> float:
        model = encoder.model.to(precision)
        model(input_ids=batches[0][:1])
        return seconds(lambda: [model(input_ids=b, attention_mask=b > 0) for b in batches], 1)

    trial = batches[len(batches) // 4 :: len(batches) // 2]
    precision = min((torch.float32, torch.bfloat16), key=lambda each: run(each, trial))
    return len(tables) / run(precision, batches), str(precision).removeprefix("torch.")


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


if __name__ == "__main__":
    cyclopts.run(main)
