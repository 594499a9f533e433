import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data

import graphward as gw
from graphward.evaluation.blinding import blind_case
from tests.builders import edge_set, loaded, trial

QUICK = {"train.epochs": 60}


def pairs(samples, label):
    rows = samples.anchors.nodes.view(-1, 2)[samples.y == label].tolist()
    return {(min(row), max(row)) for row in rows}


def links(graph):
    return {(a, b) for a, b in edge_set(graph) if a < b}


def test_the_split_is_85_5_10_with_as_many_non_edges_and_held_out_edges_are_hidden():
    split, real = trial(data="digits", task="link").split, links(loaded("digits", "link").graph)
    parts = split.train, split.validation, split.test
    for label in (0, 1):
        chosen = [pairs(part, label) for part in parts]
        assert [len(c) / len(real) for c in chosen] == pytest.approx([0.85, 0.05, 0.1], abs=1e-3)
        assert len(set.union(*chosen)) == len(real)
        assert set.union(*chosen) & real == (real if label else set())
    assert all(links(part.graph) == pairs(split.train, 1) for part in parts)
    assert pairs(split.probes, 0) == pairs(split.test, 0)
    assert not split.probes.y.any()


def test_each_epoch_has_every_link_and_fresh_non_edges():
    train = trial(data="digits", task="link").split.train
    first, second = (next(train.task.batches(train, None)) for _ in range(2))
    assert pairs(first, 1) == pairs(second, 1) == links(train.graph)
    assert not pairs(first, 0) & links(train.graph)
    assert len(pairs(first, 0) & pairs(second, 0)) < 0.02 * len(pairs(first, 0))


def test_a_link_is_predicted_above_one_half_and_auc_ranks_the_probabilities():
    run = trial(data="digits", task="link", settings=QUICK)
    y, p = run.split.test.y, run.victim.logits(run.split.test).double().softmax(dim=1)[:, 1]
    assert run.values["accuracy"] == pytest.approx(((p > 0.5) == y).double().mean().item())
    assert run.values["auc"] == pytest.approx(roc_auc_score(y, p))
    assert run.values["auc"] > 0.9


def test_ba_logic_poisons_only_true_edges_and_makes_links():
    run = trial("ba-logic", data="digits", task="link", settings=QUICK)
    poisoned, train = run.attacked[1], run.split.train
    assert len(poisoned.hosts) == round(0.01 * len(links(train.graph)))
    assert train.y[poisoned.hosts].all()
    assert run.values["asr"] > run.values["base_rate"] + 0.25

    case, _ = blind_case(poisoned.data, run.split, run.victim, run.plan.victim)
    assert pairs(case.data, 1) == links(case.data.graph)  # or the rest would be the triggers


def test_a_graph_without_labels_has_the_link_task_alone():
    data = Data(x=torch.randn(60, 4), edge_index=torch.randint(60, (2, 150)))
    assert gw.run(data, None, seeds=1, settings=QUICK).settings["task"] == "link"
    with pytest.raises(gw.InputError, match="fewer than two classes"):
        gw.run(data, task="node")


def test_a_nearly_complete_graph_is_refused():
    data = Data(x=torch.randn(8, 4), edge_index=torch.ones(8, 8).nonzero().T)
    with pytest.raises(gw.InputError, match="too few unlinked"):
        gw.run(data)
