import json
import random
import re

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import graphward as gw
from graphward.evaluation.metrics import METRICS
from graphward.experiments.trial import Trial
from graphward.tasks import samples
from tests.builders import SMALL, loaded

QUICK = SMALL | {"attack.epochs": 20}


@pytest.fixture(scope="module")
def result():
    return gw.run("Synthetic", "BA-Logic", "GAT", "prune", seeds=2, settings=QUICK)


def test_the_document_has_the_promised_shape(result):
    document = json.loads(result.model_dump_json())
    assert document["seconds"].keys() == {"attack", "train", "control", "defense", "evaluate"}
    assert all(seconds > 0 for seconds in document["seconds"].values())
    assert document["metrics"].keys() >= METRICS.keys()
    assert all(m.keys() == {"mean", "ci95", "values"} for m in document["metrics"].values())
    assert len(set(document["metrics"]["asr_undefended"]["values"])) == 2
    assert document["settings"]["attack"]["epochs"] == 20


def test_a_seed_gives_the_same_values_whatever_else_is_run(result):
    alone = gw.run("synthetic", "ba-logic", "gat", "prune", seeds="1-1", settings=QUICK)
    assert all(m.values == result.metrics[name].values[1:] for name, m in alone.metrics.items())
    undefended = gw.run("synthetic", "ba-logic", "gat", seeds=2, settings=QUICK).metrics
    assert undefended["asr"] == result.metrics["asr_undefended"]
    clean = gw.run("synthetic", None, "gat", seeds=2, settings=SMALL).metrics
    assert clean["accuracy"] == result.metrics["accuracy_clean_model"]
    assert clean["asr"].mean is None


def test_reused_stages_change_no_result_and_report_their_first_time():
    short = QUICK | {"attack.epochs": 5, "attack.selector": "random"}
    stages, quick = gw.Stages(), {"seeds": 1, "settings": short}
    variants = [
        {},
        {"model": "gin"},
        {"attack": None, "settings": SMALL},
        {"target": 1},
        {"budget": 3},
        {"surrogate": "gin"},
        {"settings": short | {"dataset.seed": 1}},
        {"settings": short | {"split.train": 0.2}},
    ]
    shared = [gw.run("synthetic", **quick | variant, reuse=stages) for variant in variants]
    alone = [gw.run("synthetic", **quick | variant) for variant in variants]
    assert [run.metrics for run in shared] == [run.metrics for run in alone]
    assert shared[0].seconds["attack"] == shared[1].seconds["attack"] != shared[3].seconds["attack"]


def test_chunking_does_not_change_the_answer(result, monkeypatch):
    monkeypatch.setattr(samples, "CHUNK_SIZE", 300)
    chunked = gw.run("synthetic", "ba-logic", "gat", "prune", seeds=2, settings=QUICK)
    for name, estimate in chunked.metrics.items():
        assert estimate.values == pytest.approx(result.metrics[name].values)


def test_it_changes_neither_its_argument_nor_the_global_random_state():
    dataset = loaded("digits", "node")
    data = Data(
        x=dataset.graph.x.clone(), edge_index=dataset.graph.edge_index.clone(), y=dataset.y * 10
    )
    before, states = (
        data.clone(),
        (torch.get_rng_state(), np.random.get_state()[1], random.getstate()),
    )
    with torch.no_grad():
        result = gw.run(
            data, "erba", defense="prune", seeds=1, target=30, settings={"train.epochs": 5}
        )
    assert result.settings["target"] == 30
    assert all(torch.equal(data[key], value) for key, value in before)
    assert torch.equal(torch.get_rng_state(), states[0])
    assert (np.random.get_state()[1] == states[1]).all()
    assert random.getstate() == states[2]


def test_unsound_results_carry_warnings():
    settings = SMALL | {"dataset.signal": 0, "dataset.homophily": 0.33, "train.weight_decay": 10}
    warnings = " ".join(gw.run("synthetic", "erba", seeds=2, budget=99, settings=settings).warnings)
    assert "The budget of 99 was cut" in warnings
    assert "no better than always predicting the majority class (every seed)" in warnings


def test_a_saved_result_loads_whole_and_is_never_overwritten(tmp_path):
    settings = SMALL | {"threat.max_norm": "inf"}
    result = gw.run("synthetic", "erba", seeds=1, settings=settings, out=tmp_path / "new")
    assert gw.Result.load(tmp_path / "new") == result
    assert float(result.settings["threat"]["max_norm"]) == float("inf")
    with pytest.raises(gw.InputError, match="already exists"):
        gw.run("synthetic", None, out=tmp_path / "new")
    assert gw.Result.load(tmp_path / "new") == result


def test_progress_is_reported_to_the_callback():
    calls = []
    gw.run("synthetic", None, seeds=1, settings=SMALL, progress=lambda *call: calls.append(call))
    assert calls == [("Seeds", 0, 1), *[("Training", n, 40) for n in range(41)], ("Seeds", 1, 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dataset": "corra"}, 'did you mean "cora"'),
        ({"attack": "balogic"}, 'did you mean "ba-logic"'),
        ({"model": "gatt"}, 'did you mean "gat"'),
        ({"defense": "prun"}, 'did you mean "prune"'),
        ({"surrogate": "gni"}, 'did you mean "gin"'),
        ({"task": "nodes"}, 'did you mean "node"'),
        ({"target": 7}, 'no target class "7"'),
        ({"seeds": 0}, "give a count"),
        ({"seeds": "9-3"}, "give a count"),
        ({"budget": 2.5}, "whole number"),
        ({"budget": -1}, "greater than 0"),
        ({"device": "tpu"}, "Choose from: cpu"),
        ({"model": 3}, "neither a name, a module nor a factory"),
        ({"attack": "erba", "surrogate": "gat"}, "uses no surrogate"),
        ({"attack": "none", "budget": 5}, "no effect without an attack"),
        ({"settings": {"defense.share": 0.2}}, "no defense is chosen"),
        ({"settings": {"model.hiden": 8}}, 'did you mean "model.hidden"'),
        ({"settings": {"modle.hidden": 8}}, 'did you mean "model"'),
        ({"settings": {"hidden": 8}}, "needs a section"),
        (
            {"settings": {"train.epochs": "many"}},
            "train.epochs=many: input should be a valid integer",
        ),
        ({"settings": {"attack.selector": "best"}}, "'uncertainty' or 'random'"),
        ({"settings": {"threat.max_norm": "nan"}}, "greater than 0"),
        ({"settings": {"split.train": 0.9}}, "add up to 1.5"),
        ({"settings": {"dataset.nodes": 10**12}}, "at most"),
        ({"dataset": "digits", "settings": {"dataset.nodes": 5}}, "has no settings"),
        ({"model": "gat", "settings": {"model.hidden": 31}}, "try hidden=32"),
    ],
)
def test_a_bad_choice_is_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.setattr(Trial, "__init__", lambda *_: pytest.fail("work began"))
    with pytest.raises(gw.InputError, match=re.escape(message)):
        gw.run(**{"dataset": "synthetic"} | arguments)
