"""TRAP and GCLBA."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg

import graphward as gw
from graphward.attacks.gclba import GCLBA, embeddings
from graphward.attacks.trap import TRAP, Flips, FlipTrigger
from graphward.errors import Unsupported
from graphward.models.choice import choose_model
from graphward.ops.features import Features
from graphward.training.trainer import Trainer, TrainSettings
from graphward.triggers import flips
from tests.builders import graph_trial, random_graphs

SMALL_SURROGATE = {"surrogate.hidden": 16, "surrogate.layers": 2}


class Own(nn.Module):
    def __init__(self, in_channels, out_channels, normalised=False):
        super().__init__()
        summing = pyg.GINConv(nn.Linear(in_channels, 8))
        self.conv = pyg.GCNConv(in_channels, 8) if normalised else summing
        self.head = nn.Linear(8, out_channels)

    def forward(self, x, edge_index, batch):
        return self.head(pyg.global_add_pool(self.conv(x, edge_index).tanh(), batch))


def flipped(edit):
    return set(map(tuple, torch.cat([edit.added, edit.removed], dim=1).T.tolist()))


def dense_flips(model, data, graph, count):
    """The paper's score, on a dense GCN with the same weights."""
    nodes = data.anchors[torch.tensor([graph])].nodes
    whole = torch.zeros(data.graph.nodes, data.graph.nodes)
    whole[tuple(data.edge_index)] = 1
    adjacency, h = whole[nodes][:, nodes].requires_grad_(), data.x[nodes]
    looped = adjacency + torch.eye(len(nodes))
    scale = looped.sum(dim=1).rsqrt()
    for layer in model.layers:
        h = (scale[:, None] * looped * scale @ h @ layer.weight + layer.bias).relu()
    logits = model.readout.head(h.sum(dim=0) * model.readout.scale)
    (gradient,) = torch.autograd.grad(F.cross_entropy(logits, torch.tensor(1)), adjacency)
    pairs = torch.triu_indices(len(nodes), len(nodes), 1)
    scores = ((2 * adjacency - 1) * (gradient + gradient.T))[tuple(pairs)]
    best = scores.argsort(descending=True)[: min(count, int((scores > 1e-7).sum()))]
    return set(map(tuple, nodes[pairs[:, best]].T.tolist()))


@pytest.fixture
def untrained():
    data = random_graphs((8, 1, 9, 7), classes=3)
    rows = Features.of(torch.randn_like(data.x))  # so that no two pairs tie
    data = data.on(replace(data.graph, features=rows))
    return data, choose_model("gcn", "graph", {}).build(data).eval()


@pytest.mark.parametrize("pairs_at_once", [flips.MAX_PAIRS, 7, 1])
def test_trap_flips_the_best_pairs_of_the_dense_score(untrained, pairs_at_once, monkeypatch):
    monkeypatch.setattr(flips, "MAX_PAIRS", pairs_at_once)
    data, model = untrained
    edit = FlipTrigger(model, Flips(count=3, size=None, target=1)).edit(data)
    assert flipped(edit) == set().union(*(dense_flips(model, data, g, 3) for g in range(4)))
    assert data.graph.edges.joins(edit.removed).all()
    assert not data.graph.edges.joins(edit.added).any()
    ends = {node for pair in flipped(edit) for node in pair}
    assert set(edit.members.flatten().tolist()) == ends | {8}  # the graph of one node


def test_confined_flips_keep_to_the_size_and_include_the_best(untrained):
    data, model = untrained
    edit = FlipTrigger(model, Flips(count=3, size=3, target=1)).edit(data)
    assert max(len(row.unique()) for row in edit.members) == 3
    assert flipped(edit) > set().union(*(dense_flips(model, data, g, 1) for g in range(4)))


@pytest.mark.parametrize("labels", ["dirty", "clean"])
def test_trap_changes_edges_only_and_raises_the_surrogates_odds(labels):
    run = graph_trial(TRAP(labels=labels), settings=SMALL_SURROGATE)
    (poisoning, poisoned), train = run.attacked, run.split.train
    assert torch.equal(poisoned.data.x, train.x)
    assert len(flipped(poisoned.edit)) == 18 * 5
    logits = poisoning.trigger.surrogate.logits
    before, after = (-logits(data[poisoned.hosts]).diff() for data in (train, poisoned.data))
    assert after.mean() > before.mean()


def test_gclba_moves_the_farthest_hosts_towards_their_triggered_partners():
    run = graph_trial(GCLBA(), settings=SMALL_SURROGATE)
    (poisoning, poisoned), train = run.attacked, run.split.train
    trigger, hosts = poisoning.trigger, poisoned.hosts
    z = embeddings(trigger.surrogate, train)
    distance, partner = (z[:, None] - z).norm(dim=2).masked_fill(train.y == 0, torch.inf).min(dim=1)
    last = distance[train.y == 0].topk(18).values[-1]
    assert (distance[hosts] >= last - 1e-3).all()
    aims = embeddings(trigger.surrogate, train.edited(trigger.edit(train)))[partner[hosts]]
    moved = embeddings(trigger.surrogate, poisoned.data)[hosts]
    assert (moved - aims).norm(dim=1).mean() < (z[hosts] - aims).norm(dim=1).mean()
    assert flipped(poisoned.edit) != flipped(trigger.edit(train[hosts]))


@pytest.mark.parametrize("attack", [TRAP(labels="clean"), GCLBA()])
def test_an_own_surrogate_serves_only_if_a_weight_of_0_removes_an_edge(attack):
    def access(**settings):
        surrogate = Trainer(choose_model(Own, "graph", settings), TrainSettings(epochs=2))
        return replace(graph_trial("erba").access, surrogate=surrogate)

    poisoning = attack.poison(summing := access())
    assert flipped(poisoning.trigger.edit(summing.data[poisoning.hosts]))
    with pytest.raises(Unsupported, match="absent edges"):
        attack.poison(access(normalised=True))


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("attack", [TRAP(), GCLBA()])
def test_flips_work_on_mutag(attack):
    metrics = gw.run("mutag", attack, seeds="200-202").metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean + 0.25
