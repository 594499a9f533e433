"""RobustGCN and GNNGuard against their equations in dense matrices."""

import pytest
import torch
import torch.nn.functional as F

from graphward.defenses.gnnguard import GNNGuard
from graphward.defenses.robust_gcn import Gaussians, RobustGCN
from graphward.models.gcn import GCN
from tests.builders import random_nodes, trial
from tests.defenses.cases import adjacency, case_of


def normalised(matrix, power=-0.5):
    scale = matrix.sum(dim=1).pow(power)
    return scale.unsqueeze(1) * matrix * scale


def test_robust_gcn_follows_its_equations_at_the_victims_depth_and_width():
    data = random_nodes()
    model = RobustGCN(attention=0.7).defend(case_of(data, GCN(layers=3, hidden=10))).model
    assert model.first.shape == (12, 10)
    looped = adjacency(data.graph) + torch.eye(30)
    mean = variance = data.x
    later = zip(model.means, model.variances, strict=True)
    for for_mean, for_variance in [model.first.chunk(2, dim=1), *later]:
        mean, variance = F.elu(mean @ for_mean), (variance @ for_variance).relu()
        alpha = (-0.7 * variance).exp()
        mean = normalised(looped) @ (mean * alpha)
        variance = normalised(looped, -1) @ (variance * alpha * alpha)
    assert model.depth == 3
    torch.testing.assert_close(model.logits(data), mean)
    torch.testing.assert_close(model.gaussians(data)[1].variance, variance)


def test_the_prior_term_is_the_divergence_from_a_standard_normal():
    mean, deviation = torch.randn(5, 4), 0.1 + torch.rand(5, 4)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, deviation), normal(0, 1))
    torch.testing.assert_close(Gaussians(mean, deviation**2).divergence(), expected.mean(1).sum())


@pytest.mark.parametrize("memory", [False, True])
def test_gnnguard_follows_its_equations_at_the_victims_depth_and_width(memory):
    data = random_nodes(edges=150, density=0.6)
    guard = GNNGuard(threshold=0.3, memory=memory)
    model = guard.defend(case_of(data, GCN(layers=3, hidden=10))).model
    assert [layer.weight.shape for layer in model.later] == [(10, 10), (10, 3)]
    h, alive, before, counts = data.x, adjacency(data.graph), None, []
    for layer in [model.first, *model.later]:
        cosines = F.normalize(h) @ F.normalize(h).T
        alive = alive * (cosines >= 0.3)
        weights = F.normalize(cosines * alive, p=1).exp() * alive
        weights += (1 / (alive.sum(dim=1) + 1)).exp().diag()
        if memory and before is not None:
            weights = model.memory.sigmoid() * before + (1 - model.memory.sigmoid()) * weights
        logits = normalised(weights) @ h @ layer.weight + layer.bias
        h, before = logits.relu(), weights
        counts.append(alive.sum())
    assert len(data.graph.edges) > counts[0] >= counts[-1] > 0
    assert not memory or model.memory != 0
    torch.testing.assert_close(model.logits(data), logits)


@pytest.mark.parametrize(("name", "cost"), [("robust-gcn", 0.05), ("gnnguard", 0.12)])
def test_they_learn_nearly_as_well_as_the_victim(name, cost):
    assert trial(defense=name).values["cad"] < cost
