from dataclasses import replace

import numpy as np
import pytest

import watchog
from watchog.model.folder import ModelFolder
from watchog.model.scorer import Scorer
from watchog.table import Context
from watchog.training.networks.storage import restore_header_words
from watchog.training.pretrain import Contrastive
from watchog.training.run import starting_encoder
from watchog.training.settings import PretrainSettings


def vectors_of(folder, tables):
    encoded = Scorer(ModelFolder.read(folder)).encode([t.without_headers() for t in tables])
    vectors = encoded.vectors[encoded.layout.column >= 0]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("context", ["none", "product", "similarity"])
def test_columns_with_one_header_come_together(tmp_path, make_orders, tiny_bert, context):
    tables = [replace(t, context=Context(page_title="Orders")) for t in make_orders(24)]
    settings = {"epochs": 6, "batch_size": 8, "word_vectors": tiny_bert, "context": context}
    watchog.pretrain(tables, tmp_path / "e", **settings)
    unseen = make_orders(8, seed=1)
    vectors, headers = vectors_of(tmp_path / "e", unseen), [h for t in unseen for h in t.headers]
    similarity, is_alike = vectors @ vectors.T, np.equal.outer(headers, headers)
    assert similarity[is_alike].mean() > similarity[~is_alike].mean() + 0.3


def test_a_label_starts_from_the_headers_that_share_its_words(tmp_path, make_orders):
    watchog.pretrain(make_orders(24), tmp_path / "e", epochs=8, batch_size=8, word_vectors="none")
    unseen, names = make_orders(8, seed=1), ["cost", "orderCode", "schema:colour", "mailbox", "x"]
    directions = (
        restore_header_words(ModelFolder.read(tmp_path / "e"), 256).directions(names).numpy()
    )
    guessed = (vectors_of(tmp_path / "e", unseen) @ directions.T).argmax(axis=1)
    headers = ["Cost", "Order Code", "Colour", "Mailbox"]
    assert [headers[index] for index in guessed] == [h for t in unseen for h in t.headers]
    assert not directions[-1].any()


def test_the_encoder_never_sees_the_headers_that_make_positives(make_orders):
    settings = PretrainSettings(restyle_share=0)
    tables, encoder = make_orders(4), starting_encoder(None, settings)
    renamed = [replace(t, headers=[f"{h} x" for h in t.headers]) for t in tables]
    first, second = (next(Contrastive(encoder, t, settings).batches(0)) for t in (tables, renamed))
    assert np.array_equal(*(b.inputs.arrays["lookup"].bags.ids for b in (first, second)))
    assert len(set(first.keys[:, 1])) == 4
