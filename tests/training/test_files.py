"""What a run writes, and what it leaves alone."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pytest
import torch

import watchog
from watchog.errors import UsageError
from watchog.model.folder import ModelFolder
from watchog.model.graph import Graph
from watchog.training import settings
from watchog.training.networks.network import RelationHead
from watchog.training.networks.onnx import to_onnx

QUICK = {"start": "none", "epochs": 1, "wide_rows": 1024, "context_layers": 0}


def test_a_users_files_beside_and_in_the_model_folder_stay(tmp_path, orders_model, make_orders):
    out, mine = tmp_path / "m1", tmp_path / "m1.checkpoint"
    ModelFolder.read(orders_model).write(out)
    watchog.write_records([replace(t, relations=[]) for t in make_orders(6)], out / "labels.jsonl")
    labels = (out / "labels.jsonl").read_bytes()
    mine.mkdir()
    (mine / "training.safetensors").write_text("mine")

    watchog.train(out / "labels.jsonl", out, overwrite=True, checkpoint_seconds=0, **QUICK)
    assert (out / "labels.jsonl").read_bytes() == labels
    assert not (out / "relations.onnx").exists()
    assert [file.read_text() for file in mine.iterdir()] == ["mine"]
    assert sorted(tmp_path.iterdir()) == [out, mine]


def test_another_programs_folder_and_the_starting_model_are_refused(tmp_path, orders_model):
    (tmp_path / "model.json").write_text('{"layers": 3}')
    with pytest.raises(UsageError, match="not a model folder"):
        watchog.train([], tmp_path, overwrite=True)
    with pytest.raises(UsageError, match="also an input"):
        watchog.train([], orders_model, start=orders_model, overwrite=True)


def test_a_loaded_model_keeps_its_card_and_a_changed_one_gets_its_own(tmp_path, orders_model):
    folder = ModelFolder.read(orders_model)
    folder.write(tmp_path / "a", "By hand.\n")
    loaded = ModelFolder.read(tmp_path / "a")
    loaded.write(tmp_path / "b")
    assert (tmp_path / "b" / "README.md").read_text() == "By hand.\n"
    assert ModelFolder.read(tmp_path / "b") == folder
    card = replace(loaded, facts=loaded.facts | {"notes": "A note."}).card()
    assert "| types | 4 | no |" in card and card.endswith("\n\nA note.\n")


def test_a_model_holds_no_path_of_this_machine(orders_model):
    for file in orders_model.iterdir():
        for text in (sys.prefix, str(Path(watchog.__file__).parent), "stack_trace", "pkg.torch"):
            assert text.encode() not in file.read_bytes(), file.name


def test_a_reused_graph_takes_other_weights_and_another_number_of_labels():
    pairs = {"subjects": torch.tensor([0, 1]), "objects": torch.tensor([1, 0])}
    inputs = {"vectors": torch.randn(5, 256), "subjects": torch.tensor([4])}
    inputs["objects"] = torch.tensor([2])
    for n_labels in (1, 7):
        head = RelationHead(256, n_labels)
        graph = Graph(to_onnx(head, {"vectors": torch.zeros(2, 256), **pairs}), threads=1)
        (found,) = graph(**{name: value.numpy() for name, value in inputs.items()})
        assert np.allclose(found, head(**inputs).detach(), atol=1e-5)


@pytest.mark.parametrize("name", ["Train", "Pretrain"])
def test_every_setting_is_a_typed_keyword(name):
    keywords, fields = (getattr(settings, name + kind) for kind in ("Keywords", "Settings"))
    assert get_type_hints(keywords) == get_type_hints(fields)


def test_idle_threads_are_told_to_sleep_before_any_library_starts_them():
    code = "import json, os, sys, watchog; print(json.dumps([dict(os.environ), list(sys.modules)]))"
    bare = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "OPENBLAS_"))}
    found, modules = json.loads(subprocess.check_output([sys.executable, "-c", code], env=bare))
    assert found["OMP_WAIT_POLICY"] == "PASSIVE" and "OPENBLAS_THREAD_TIMEOUT" in found
    assert not {"numpy", "torch"} & set(modules)
