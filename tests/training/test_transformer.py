from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

import watchog
from watchog.model.folder import ModelFolder
from watchog.table import Table
from watchog.training.ensemble import new_members
from watchog.training.networks.transformer import TransformerEncoder
from watchog.training.settings import TrainSettings


@pytest.fixture(scope="module")
def serialise(tiny_bert):
    return TransformerEncoder.pretrained(tiny_bert, "marker").serialise


def test_each_column_is_a_marker_and_its_cells(serialise):
    (window,) = serialise([Table("t", [["red", "blue"], ["a"]])])
    pieces = list(map(Tokenizer.from_str(serialise.definition).id_to_token, window.ids))
    assert pieces == ["[CLS]", "red", "blue", "[CLS]", "a", "[SEP]"]
    assert window.pooling.tolist() == [[0] * 6, [1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]]


def test_a_cell_that_spells_the_marker_stays_text(serialise):
    (window,) = serialise([Table("t", [["[CLS] [SEP] \ud800"]])])
    assert list(window.ids).count(serialise.marker) == list(window.ids).count(serialise.end) == 1


def test_every_column_of_a_wide_table_is_in_a_window(serialise):
    windows = serialise([Table("t", [["red"] * 400] * 100)])
    assert max(len(window.ids) for window in windows) <= 256
    assert sum(list(window.ids).count(serialise.marker) for window in windows) == 100


def test_padding_and_grouping_change_no_vector(tiny_bert):
    encoder = TransformerEncoder.pretrained(tiny_bert, "mean")
    shapes = [(1, 3), (20, 2), (2, 60), (0, 0), (3, 1), (2, 65)]
    tables = [Table("t", [[f"{i}"] * height for i in range(width)]) for width, height in shapes]
    alone = [
        torch.tensor(window.pooling) @ encoder.model(torch.tensor(window.ids[None]))[0][0]
        for window in encoder.serialise(tables)
    ]
    assert torch.allclose(encoder(encoder.prepare(tables)), torch.cat(alone), atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_checkpoint_stored_in_16_bits_trains_in_32(tmp_path, tiny_bert, make_orders, dtype):
    AutoModel.from_pretrained(tiny_bert, dtype=dtype).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    half, full = (TransformerEncoder.pretrained(str(x), "mean") for x in (tmp_path, tiny_bert))
    assert {parameter.dtype for parameter in half.parameters()} == {torch.float32}
    inputs = full.prepare(make_orders(2))
    assert torch.allclose(half(inputs), full(inputs), atol=0.05)


def test_pretrain_then_train_then_annotate(tmp_path, tiny_bert, make_orders):
    tables = [replace(table, relations=[]) for table in make_orders(24)]
    watchog.pretrain(tables, tmp_path / "e", preset="watchog", encoder=tiny_bert, epochs=1)
    settings = {"preset": "watchog", "epochs": 4, "unlabelled_ratio": 1}
    settings |= {"learning_rate": 0.005, "transformer_rate": 0.005}
    model = watchog.train(
        tables, tmp_path / "m", start=tmp_path / "e", unlabelled=tables[:4], **settings
    )
    unseen = make_orders(6, seed=1)
    assert watchog.evaluate(unseen, tmp_path / "m", headers=False)["types"].micro_f1 > 0.9
    together, alone = (model.scorer.encode(batch).vectors for batch in (unseen, unseen[:1]))
    assert np.array_equal(together[: len(alone)], alone)
    assert tiny_bert not in (tmp_path / "e" / "model.json").read_text()


def test_accurate_mixes_a_transformer_into_the_fast_model(tmp_path, tiny_bert, make_orders):
    settings = {
        "companions": ("same", tiny_bert, "frozen:start", f"frozen:{tiny_bert}"),
        "epochs": 2,
        "wide_rows": 4096,
        "companion_tokens": 20_000,
    }
    watchog.train(make_orders(24), tmp_path / "m", preset="accurate", **settings)
    model, unseen = watchog.Annotator.load(tmp_path / "m"), make_orders(6, seed=1)
    assert [len(task.calibration.weights) for task in model.tasks.values()] == [8, 7]
    assert [each.micro_f1 for each in watchog.evaluate(unseen, model).values()] == [1, 1]
    assert tiny_bert not in (tmp_path / "m" / "model.json").read_text()

    watchog.train(unseen, tmp_path / "next", start=tmp_path / "m", epochs=1, wide_rows=4096)
    assert not list((tmp_path / "next").glob("companion*"))


def test_a_transformer_is_left_out_if_its_budget_cannot_train_it(
    tmp_path, tiny_bert, make_orders, caplog
):
    caplog.set_level("INFO", "watchog")
    settings = {"companions": (tiny_bert,), "companion_tokens": 100, "epochs": 1, "wide_rows": 4096}
    watchog.train(make_orders(12), tmp_path / "m", start="none", **settings)
    assert "is left out: to include it, set companion_tokens" in caplog.text
    assert not list((tmp_path / "m").glob("companion*"))


@pytest.mark.parametrize("encoder", ["start", "sentence"])
def test_a_frozen_member_names_columns_from_the_labels_names_alone(tiny_bert, encoder):
    if encoder == "start":
        columns = {"email": ["ana@example.org", "li@example.com"], "city": ["Paris", "Lima"]}
    else:
        # An untrained encoder can only match a name to itself.
        columns, encoder = {"red": ["red"], "blue": ["blue"]}, tiny_bert
    table = Table("t", list(columns.values()), types={i: [x] for i, x in enumerate(columns)})
    settings = TrainSettings(companions=(f"frozen:{encoder}",), wide_rows=4096)
    network = new_members([table], [], ModelFolder.read(None), settings)[-1].network
    (logits,) = network(network.prepare([table])).logits["types"]
    assert [network.tasks["types"].names[i] for i in logits[:, :-1].argmax(1)] == list(columns)
