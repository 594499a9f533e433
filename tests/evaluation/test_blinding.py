from dataclasses import replace

import torch

import graphward as gw
from graphward.evaluation.blinding import blind_case, blind_input
from graphward.ops.features import Features
from graphward.ops.sparse import Sparse
from graphward.triggers.trigger import FixedTrigger
from tests.builders import graph_trial, random_nodes, trial


def test_a_defense_cannot_find_the_triggers_by_position_or_through_the_trusted_samples():
    run = trial("erba", settings={"threat.budget": 30, "split.trusted": 0.05})
    case, order = blind_case(run.training_data, run.split, run.victim, run.plan.victim)
    graph, injected = case.data.graph, order >= 200
    assert 0.35 < injected.nonzero().float().mean() / len(order) < 0.65
    assert 0.35 < injected[graph.edge_index[1]].nonzero().float().mean() / len(graph.edges) < 0.65
    assert torch.equal(graph.ids, torch.arange(290))
    assert len(graph.features.parts) == 1
    assert len(case.data) == 290
    assert case.trusted.graph is graph
    assert torch.equal(case.trusted.y.sort().values, run.split.trusted.y.sort().values)
    assert not injected[case.trusted.anchors.nodes].any()


def test_a_guard_sees_no_labels_and_the_predictions_stay_the_same():
    run = trial()
    blind = blind_input(run.split.test)
    assert (blind.y == -1).all()
    torch.testing.assert_close(run.victim.logits(blind), run.victim.logits(run.split.test))


def test_a_defense_cannot_change_the_undefended_victim():
    class Wreck(gw.Defense):
        def defend(self, case):
            for parameter in case.victim.parameters():
                parameter.data.zero_()
            return gw.Defended(case.victim)

    values = trial(defense=Wreck()).values
    assert values["accuracy"] < 0.5 < values["accuracy_undefended"] == trial().values["accuracy"]


def test_a_defense_gets_the_graphs_in_random_order_and_the_trusted_ones_apart():
    run = graph_trial("gba")
    case, order = blind_case(run.training_data, run.split, run.victim, run.plan.victim)
    assert not torch.equal(order, order.sort().values)
    assert torch.equal(case.data.y, run.training_data.y[order])
    assert len(case.data.graph.features.parts) == 1
    torch.testing.assert_close(
        case.victim.logits(case.data), run.victim.logits(run.training_data)[order]
    )
    assert case.trusted is run.split.trusted


def test_sparse_features_are_stored_afresh_without_a_dense_copy(monkeypatch):
    run, data = trial(), random_nodes(density=0.15)
    trigger = FixedTrigger(torch.stack([torch.ones(12), torch.eye(12)[0]]), torch.tensor([True]))
    hosts = torch.arange(3)
    poisoned = data.edited(trigger.edit(data[hosts]), hosts)
    x, split = poisoned.x, replace(run.split, trusted=data)
    monkeypatch.delattr(Sparse, "to_dense")
    case, order = blind_case(poisoned, split, run.victim, run.plan.victim)
    expected = Features.of(x[order])
    torch.testing.assert_close([*case.data.graph.features.tensors()], [*expected.tensors()])
