"""Several processes, and the loss scaling of float16, on the CPU."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.conftest import order_tables
from watchog.model.features import Featuriser
from watchog.model.features.bags import Bags
from watchog.training import loop
from watchog.training.networks.fast import FastEncoder
from watchog.training.networks.network import Network
from watchog.training.networks.sparse import Lookup, SparseTable
from watchog.training.pretrain import Contrastive
from watchog.training.propagation import LabelPropagation
from watchog.training.semi_supervised import SemiSupervised
from watchog.training.settings import LoopSettings, PretrainSettings, TrainSettings
from watchog.training.supervised import Supervised
from watchog.training.targets import find_tasks


class Toy(loop.Objective):
    """A sparse table under a linear layer, with validation losses that are given."""

    name, n_rounds, steps_per_round = "toy", 6, 2

    def __init__(self, losses=(None,) * 6):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.layer = SparseTable(torch.randn(4, 2)), torch.nn.Linear(2, 1)
        self.losses, self.rounds_run = list(losses), 0

    def batches(self, round_):
        self.rounds_run += 1
        ids = np.int32(loop.own_share(range(4)))
        yield from [Lookup(Bags(ids, np.ones(len(ids), np.float32), np.arange(len(ids) + 1)))] * 2

    def forward(self, batch):
        # Small, so that clipping does not hide a gradient of the wrong size.
        return self.layer(self.table(batch)).square().sum() / 100

    def validation_loss(self):
        return self.losses.pop(0)

    def weights(self):
        return torch.cat([x.flatten() for x in self.state_dict().values()]).tolist()


def fitted(toy):
    loop.fit(toy, LoopSettings(patience=1, learning_rate=0.1), None)
    return toy


def run_everything(out):
    """Each objective in turn. Nothing is exported, which would take most of the time."""
    tables = order_tables(16)
    torch.manual_seed(0)
    encoder = FastEncoder(Featuriser(np.zeros(0, np.uint32), 4096), n_layers=1, dropout=0)

    def learn(objective, settings):
        loop.fit(objective, settings, None)
        with torch.no_grad():
            keep(type(objective).__name__, encoder(encoder.prepare(order_tables(4, seed=1))))

    def keep(name, values):
        np.save(f"{out}-{name}-{loop.this_process().process_index}", values)

    settings = PretrainSettings(epochs=2, batch_size=8)
    learn(Contrastive(encoder, tables, settings), settings)
    settings = TrainSettings(epochs=1, unlabelled_augmentations=())
    encoder.start_fine_tuning(tables, case=True, order=False, bag_dropout=0)
    network = Network(encoder, find_tasks(tables), wide_tasks=["types"], wide_rows=1024)
    supervised = Supervised("training", network, tables, tables[:4], settings)
    learn(supervised, settings)
    # With one unlabelled table, one of two processes has none.
    learn(SemiSupervised(supervised, tables[:1]), settings)
    learn(LabelPropagation(supervised, tables[:1]), settings)
    # Left to itself, the second process would never stop early.
    toy = fitted(Toy([2, 1, 3] if loop.this_process().is_main_process else [6, 5, 4, 3, 2, 1]))
    keep("Toy", [toy.rounds_run, *toy.weights()])


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """What a process alone kept under a name, and what each of a pair did."""
    folder = tmp_path_factory.mktemp("processes")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = os.environ | {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    group |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": "1"}
    group["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
    launch = [sys.executable, __file__, folder / "two"]
    pair = [subprocess.Popen(launch, env=group | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    try:
        run_everything(folder / "one")
        assert [process.wait(timeout=300) for process in pair] == [0, 0]
    finally:
        for process in pair:
            process.kill()
    processes = [("one", 0), ("two", 0), ("two", 1)]
    return lambda name: [np.load(folder / f"{run}-{name}-{n}.npy") for run, n in processes]


@pytest.mark.parametrize("objective", ["Contrastive", "Supervised"])
def test_two_processes_learn_what_one_does(kept, objective):
    alone, first, _ = kept(objective)
    assert first == pytest.approx(alone, abs=0.02)


@pytest.mark.parametrize("objective", ["SemiSupervised", "LabelPropagation"])
def test_a_process_without_unlabelled_tables_stays_in_step(kept, objective):
    _, first, second = kept(objective)
    assert np.array_equal(first, second) and not np.array_equal(first, kept("Supervised")[1])


def test_processes_stop_together_with_the_weights_of_one(kept):
    alone, *pair = kept("Toy")
    assert alone[0] == 3
    assert pair == [pytest.approx(alone, abs=1e-5)] * 2


def fitted_with_loss_scale(scale, monkeypatch):
    """accelerate makes a scaler only for a GPU, so it is handed one."""
    accelerator = loop.start_accelerator()
    accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=scale)
    accelerator.unscale_gradients = lambda: accelerator.scaler.unscale_(
        accelerator._optimizers[0].optimizer
    )
    monkeypatch.setattr(loop, "start_accelerator", lambda: accelerator)
    return fitted(Toy())


def test_scaling_the_loss_changes_no_weight(monkeypatch):
    plain = fitted(Toy()).weights()
    assert plain != Toy().weights()
    assert fitted_with_loss_scale(1024, monkeypatch).weights() == pytest.approx(plain, abs=1e-5)


def test_a_step_that_overflows_is_skipped(monkeypatch):
    assert fitted_with_loss_scale(float("inf"), monkeypatch).weights() == Toy().weights()


if __name__ == "__main__":
    run_everything(sys.argv[1])
