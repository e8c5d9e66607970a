"""Small made-up tables and models, for the tests of learning and annotating."""

from random import Random

import pytest

import watchog
from watchog.cli.main import main
from watchog.table import Relation, Table

VALUES = {
    "colour": lambda rng: rng.choice(["red", "green", "blue", "amber", "violet", "grey"]),
    "order_code": lambda rng: f"ZX-{rng.randrange(10_000):04}-{rng.choice('ABC')}",
    "mailbox": lambda rng: f"{rng.choice(['ann', 'bo', 'cy'])}{rng.randrange(99)}@example.com",
    "cost": lambda rng: f"{rng.uniform(1, 900):.2f}",
}
RELATIONS = {("order_code", "cost"): "order-cost", ("mailbox", "order_code"): "buyer-order"}


def order_tables(count, seed=0):
    rng, tables = Random(seed), []
    for number in range(count):
        names = rng.sample(list(VALUES), rng.randint(3, 4))
        tables.append(
            Table(
                f"orders-{seed}-{number}",
                [[VALUES[name](rng) for _ in range(6)] for name in names],
                [name.replace("_", " ").title() for name in names],
                types={index: [name] for index, name in enumerate(names)},
                relations=[
                    Relation(names.index(subject), names.index(object_), label)
                    for (subject, object_), label in RELATIONS.items()
                    if subject in names and object_ in names
                ],
            )
        )
    return tables


@pytest.fixture(scope="session")
def make_orders():
    return order_tables


@pytest.fixture(scope="session")
def orders_model(tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "orders"
    watchog.train(order_tables(24), out, start="none", epochs=6, wide_rows=4096)
    return out


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A randomly initialised BERT whose word pieces are single characters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz0123456789@.-:[]"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", *letters]
    pieces += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("models") / "tiny-bert"
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def command(capsys):
    """Run `watchog ARGUMENTS`, and return its status, its output and its errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
