"""An exported transformer against eager torch: python -m benchmarks.exported_transformer"""

from pathlib import Path

import cyclopts
import numpy as np
import torch

import watchog
from benchmarks.datasets import load_splits
from benchmarks.results import markdown
from benchmarks.speed import seconds
from watchog.model.folder import ModelFolder
from watchog.model.layout import in_batches
from watchog.training.evaluation import Outcome, score
from watchog.training.networks.network import Network
from watchog.training.networks.storage import load_weights, restore_encoder


def main(*, data: Path, model: Path) -> None:
    """MODEL is from `watchog train --preset doduo` on viznet, whose test tables are annotated."""
    tables, folder = load_splits(data / "viznet", "types").test, ModelFolder.read(model)
    annotator, task = watchog.Annotator(folder), folder.tasks["types"]
    network = Network(restore_encoder(folder, 0), folder.tasks).eval()
    load_weights(network.heads, folder.tensors(), "heads")

    eager: list[np.ndarray] = []

    @torch.inference_mode()
    def run_eagerly() -> None:
        eager.extend(
            network(network.prepare(batch)).logits["types"][0].numpy()
            for batch in in_batches(tables)
        )

    eager_seconds = seconds(run_eagerly, 1)
    truth = [labels for table in tables for labels in table.types.values()]
    best = task.confidences([np.concatenate(eager)]).argmax(axis=1)
    outcomes = [Outcome(x, task.names[i], 1, []) for x, i in zip(truth, best, strict=True)]
    exported_seconds = seconds(lambda: list(annotator.annotate_tables(tables)), 1)
    rows = [
        [name, f"{len(tables) / taken:.0f}", f"{100 * s.micro_f1:.1f} / {100 * s.macro_f1:.1f}"]
        for name, taken, s in (
            ("Eager fp32, in length-sorted batches", eager_seconds, score(outcomes, False)),
            ("Exported", exported_seconds, watchog.evaluate(tables, annotator)["types"]),
        )
    ]
    print(markdown(["", "Tables/s", "Micro / macro F1"], rows))


if __name__ == "__main__":
    cyclopts.run(main)
