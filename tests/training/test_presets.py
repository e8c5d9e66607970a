"""Where the `watchog` preset follows the paper's text and the defaults do not."""

from dataclasses import replace

import pytest
import torch

from watchog.table import Table
from watchog.training.ensemble import new_members
from watchog.training.presets import choose_settings
from watchog.training.semi_supervised import SemiSupervised
from watchog.training.settings import TrainSettings
from watchog.training.supervised import Supervised, binary_loss, ranking_loss

TABLES = [
    Table(f"t{n}", [list("abcdefgh"), list("12345678")], types={0: ["a"], 1: ["b" if n else "c"]})
    for n in range(4)
]


@pytest.fixture
def objective(tiny_bert):
    def make(preset, tables=TABLES):
        settings = choose_settings(TrainSettings, preset, {"encoder": tiny_bert}, None)
        network = new_members(tables, [], None, settings)[0].network.eval()
        return Supervised("training", network, tables, tables, replace(settings, balance=0))

    return make


@pytest.mark.parametrize("preset", ["watchog", None])
def test_the_paper_augments_the_first_view_from_the_first_epoch(objective, preset):
    semi = SemiSupervised(objective(preset), TABLES)
    (first,), plain = semi.first_views([TABLES], 0), semi.supervised.network.prepare(TABLES)
    ids, plain_ids = (batch.inputs.arrays["windows"][0].ids.tolist() for batch in (first, plain))
    assert sorted(ids) == sorted(plain_ids)
    assert (ids != plain_ids) == (preset == "watchog")
    assert bool(next(semi.batches(0)).pseudo_labels) == (preset == "watchog")


@pytest.mark.parametrize(("preset", "loss"), [("watchog", binary_loss), (None, ranking_loss)])
def test_the_paper_takes_binary_cross_entropy_for_several_labels(objective, preset, loss):
    supervised = objective(preset, [replace(TABLES[0], types={0: ["a", "b"], 1: ["c"]})])
    batch = next(supervised.batches(0))
    logits, targets = supervised.network(batch).logits["types"][0], batch.examples["types"].targets
    expected = loss(logits, torch.tensor(targets)).sum()
    assert supervised(batch).item() == pytest.approx(expected.item())


def test_the_paper_judges_an_epoch_by_micro_and_macro_f1(objective):
    supervised = objective("watchog")
    supervised.network.heads["types"].bias.data[0] = 100
    # Every answer is `a`, and half are right. Its F1 is 2/3, and that of `b` and `c` is 0.
    assert supervised.validation_loss() == pytest.approx(1 - (1 / 2 + 2 / 9) / 2)
