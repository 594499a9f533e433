"""What must hold for every defense of node classifiers."""

import pytest
import torch
from torch_geometric.nn import GraphSAGE

import graphward as gw
from graphward.defenses import DEFENSES
from graphward.models.gcn import GCN
from graphward.triggers.trigger import FixedTrigger
from tests.builders import random_nodes, trial
from tests.defenses.cases import case_of, nodes_of

QUICK = {
    "prune-ld": {"threshold": -0.3},
    "degree-prune": {},
    "od": {"epochs": 5, "share": 0.2},
    "robust-gcn": {},
    "gnnguard": {"memory": True},
    "rigbd": {"detector_epochs": 5, "epochs": 5, "rounds": 3},
    "explain-reg": {},
    "gradient-mask": {},
    "collaborative": {"members": 2},
    "sample-mask": {},
}
REPLACEMENTS = ("robust-gcn", "gnnguard")


def defense(name, **settings):
    return DEFENSES.configure(name, "node", QUICK[name] | settings)


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("name", QUICK)
def test_isolated_samples_get_the_logits_of_the_whole_graph(name, layers):
    data = random_nodes(nodes=40, edges=55, density=1.0)
    data = nodes_of(data.x + 0.6, data.edge_index.T.tolist())
    model = defense(name).defend(case_of(data, GCN(layers=layers, hidden=8))).predictor
    trigger = FixedTrigger(0.6 + torch.randn(3, 12), torch.tensor([True, False, True]))
    alone = [data[torch.tensor([node])] for node in range(40)]
    expected = torch.cat([model.logits(one.edited(trigger.edit(one))) for one in alone])
    together = data.isolated(model.depth)
    triggered = together.edited(trigger.edit(together))
    torch.testing.assert_close(model.logits(triggered), expected)
    clean = [model.logits(one.isolated(model.depth)) for one in alone]
    torch.testing.assert_close(torch.cat(clean), model.logits(data))


@pytest.mark.parametrize("name", QUICK)
def test_a_graph_without_edges_can_be_defended(name):
    data = random_nodes()
    data = data.on(data.graph.keeping(torch.arange(0)))
    assert defense(name).defend(case_of(data)).predictor.logits(data).isfinite().all()


def own_module(in_channels, out_channels):
    return GraphSAGE(in_channels, 8, 2, out_channels)


@pytest.mark.parametrize("name", [name for name in QUICK if name not in REPLACEMENTS])
def test_it_defends_a_users_own_module(name):
    settings = {"rigbd": {"epochs": 20}, "explain-reg": {"weight": 0.1}}.get(name, {})
    run = trial(model=own_module, defense=defense(name, **settings), settings={"train.epochs": 20})
    assert run.values["accuracy"] > 0.6


@pytest.mark.parametrize("name", REPLACEMENTS)
@pytest.mark.parametrize(
    ("model", "settings"), [("gat", {}), (own_module, {}), ("gcn", {"model.batch_norm": True})]
)
def test_a_replacement_refuses_a_victim_that_it_is_no_variant_of(name, model, settings):
    with pytest.raises(gw.InputError, match="cannot defend"):
        trial(model=model, defense=name, settings=settings)
