"""The neighbour contributions, and the Ba-Logic paper's four adaptive defenses."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg

import graphward as gw
from graphward.defenses.collaborative import Collaborative, varied
from graphward.defenses.explain_reg import ExplainReg
from graphward.defenses.gradient_mask import GradientMask
from graphward.defenses.sample_mask import SampleMask, masked
from graphward.models.choice import choose_model
from graphward.models.gat import GAT
from graphward.models.gcn import GCN
from graphward.scores.contribution import Neighbours, trace
from graphward.scores.divergence import divergence
from graphward.scores.saliency import class_scores
from tests.builders import edge_set, random_nodes, trial
from tests.defenses.cases import case_of, nodes_of


def sent(data, rows):
    """`Â_vu × rows[u]` for each edge."""
    return (data.graph.degree + 1).rsqrt()[data.edge_index].prod(dim=0) * rows[data.edge_index[0]]


def own_shares(model, data):
    traced, neighbours = trace(model, data), Neighbours.of(data)
    own = class_scores(traced.logits, data.y, "logit")
    return neighbours, neighbours.shares(traced.contributions(own))


def test_in_a_gcn_a_contribution_is_the_last_layers_message():
    data = random_nodes()
    model = GCN().build(data).eval()
    h = model.first(data.x, data.graph.blocks(1)[0]).relu()
    traced = trace(model, data)
    expected = sent(data, h @ model.layers[1].weight[:, 2])
    torch.testing.assert_close(traced.contributions(traced.logits[:, 2]), expected)
    torch.testing.assert_close(traced.logits, model.logits(data))


class Spread(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear, self.spread = nn.Linear(in_channels, out_channels), pyg.APPNP(2, 0.0)

    def forward(self, x, edge_index):
        return self.spread(self.linear(x), edge_index)


def test_in_a_users_module_only_the_last_round_of_messages_counts():
    data = random_nodes()
    model = choose_model(Spread, "node", {}).build(data)
    before = model.logits(data)
    h = data.graph.blocks(1)[0].normalised @ model.module.linear(data.x)
    traced = trace(model, data)
    torch.testing.assert_close(traced.contributions(traced.logits[:, 1]), sent(data, h[:, 1]))
    torch.testing.assert_close(model.logits(data.isolated(3)), before)


class WithoutLayers(Spread):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)
        del self.spread

    def forward(self, x, edge_index, edge_weight):
        return self.linear(x)


@pytest.mark.parametrize("name", ["explain-reg", "gradient-mask", "sample-mask"])
def test_a_module_whose_messages_cannot_be_reached_is_refused(name):
    with pytest.raises(gw.InputError, match="PyG's layers"):
        _ = trial(model=WithoutLayers, defense=name).values


@pytest.mark.parametrize("model", ["saint-w", "fastgcn"])
@pytest.mark.parametrize("name", ["explain-reg", "sample-mask"])
def test_a_penalty_on_the_whole_graph_refuses_a_sampled_victim(name, model):
    with pytest.raises(gw.InputError, match="needs the whole graph"):
        trial(model=model, defense=name)


def test_evenness_is_the_normalised_entropy_of_the_sizes():
    data = nodes_of(torch.eye(5), [(0, 1), (0, 2), (0, 3), (3, 4)])
    neighbours = Neighbours.of(data)
    shares = neighbours.shares(torch.tensor([5.0, 1, -1, 2, 0])[data.edge_index[0]])
    assert neighbours.samples.tolist() == [0, 3]
    expected = torch.tensor([1.5 * math.log(2) / math.log(3), 0])
    torch.testing.assert_close(neighbours.evenness(shares), expected)
    assert data.edge_index[:, neighbours.leading(shares)].T.tolist() == [[3, 0], [0, 3]]


@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_explain_reg_evens_out_the_contributions(name):
    data = random_nodes(edges=90)
    case = case_of(data, choose_model(name, "node", {"dropout": 0}), epochs=60)

    def unevenness(model):
        neighbours, shares = own_shares(model, data)
        return 1 - neighbours.evenness(shares).mean()

    assert unevenness(ExplainReg(weight=10).defend(case).model) < unevenness(case.victim) / 2


def test_explain_regs_loss_has_the_value_and_gradients_of_the_closed_form():
    data = random_nodes(edges=90)
    model, neighbours = GCN().build(data).eval(), Neighbours.of(data)
    h = model.first(data.x, data.graph.blocks(1)[0]).relu()
    messages = torch.stack([sent(data, each) for each in (h @ model.layers[1].weight).T])
    penalty = 1 - neighbours.evenness(neighbours.shares(messages)).mean()
    losses = (
        ExplainReg(weight=2).loss(model, data),
        F.cross_entropy(model(data), data.y) + 2 * penalty,
    )
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(each, model.parameters()) for each in losses))


def test_gradient_masking_deletes_the_edge_of_a_dominant_neighbour():
    x = torch.ones(11, 4)
    x[10] *= 100
    data = nodes_of(x, [*((i, (i + 1) % 10) for i in range(10)), (3, 10)])
    defended = GradientMask().defend(case_of(data, GCN(layers=1)))
    assert edge_set(data.graph) - edge_set(defended.data.graph) == {(3, 10), (10, 3)}
    assert defended.suspects.tolist() == [3]


def test_masks_are_drawn_by_contribution():
    data = nodes_of(torch.eye(4), [(0, 1), (0, 2), (0, 3)])
    neighbours = Neighbours.of(data)
    shares = neighbours.shares(torch.tensor([0.0, 1, 2, 7])[data.edge_index[0]])
    degrees = torch.stack([masked(data, neighbours, shares).graph.degree for _ in range(600)])
    assert degrees.mean(dim=0).tolist() == pytest.approx([2, 0.9, 0.8, 0.3], abs=0.05)


def test_sample_mask_steadies_the_predictions_under_masks():
    data = random_nodes(edges=90)
    case = case_of(data, GCN(dropout=0), epochs=30)

    def change(model):
        thin = (masked(data, *own_shares(model, data)) for _ in range(10))
        return sum(divergence(model.logits(data), model.logits(each)).mean() for each in thin)

    assert change(SampleMask(weight=10).defend(case).model) < change(case.victim) / 3


def test_the_ensemble_averages_the_probabilities_of_members_that_differ():
    data = random_nodes()
    ensemble = Collaborative(members=12).defend(case_of(data, GCN(), epochs=1)).model
    assert {member.first.weight.shape[1] for member in ensemble.members} == {16, 32, 64}
    mean = sum(member.logits(data).softmax(dim=1) for member in ensemble.members) / 12
    torch.testing.assert_close(ensemble.logits(data).exp(), mean)


def test_each_member_has_its_own_labels_and_settings_that_its_architecture_allows():
    data = random_nodes()
    one, other = (Collaborative().part(data).y for _ in range(2))
    assert (one == data.y).sum() == (one >= 0).sum() == 24
    assert not torch.equal(one, other)
    train = case_of(data, GAT(hidden=4)).train
    drawn = [varied(train) for _ in range(30)]
    assert {each.architecture.hidden for each in drawn} == {4, 8}
    assert {each.architecture.dropout for each in drawn} == {0.3, 0.5}
    assert {each.settings.learning_rate for each in drawn} == {0.005, 0.01}
