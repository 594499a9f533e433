import pytest
import torch
from sklearn.linear_model import Lasso

from graphward.models import MODELS
from graphward.scores import hsic
from graphward.scores.graphlime import graphlime
from graphward.scores.hsic import hsic_lasso
from tests.builders import random_nodes


def kernel(points):
    gaps = torch.cdist(points, points).square()
    centring = torch.eye(len(points)).double() - 1 / len(points)
    centred = centring @ (-gaps / gaps.mean()).exp() @ centring
    return (centred / centred.norm()).flatten()


def test_each_padded_problem_has_scikit_learns_solution():
    x, sizes = torch.randn(3, 12, 6), torch.tensor([12, 7, 9])
    x[:, :, 2] = 4
    y = torch.stack([x[:, :, 0].sin(), x[:, :, 4]], dim=2)
    found = hsic_lasso(x, y, torch.arange(12) < sizes[:, None], 0.1)
    varying = [0, 1, 3, 4, 5]
    for i, n in enumerate(sizes.tolist()):
        columns = torch.stack([kernel(x[i, :n, j, None].double()) for j in varying], dim=1)
        output = kernel(y[i, :n].double())
        lasso = Lasso(0.1 / n**2, fit_intercept=False, positive=True, tol=1e-9).fit(columns, output)
        assert found.coefficient[i, varying].tolist() == pytest.approx(lasso.coef_, abs=2e-3)
        torch.testing.assert_close(found.dependence[i, varying], (output @ columns).float())
    assert not found.coefficient[:, 2].any()
    assert not found.dependence[:, 2].any()


def test_of_too_many_features_the_most_dependent_enter(monkeypatch):
    monkeypatch.setattr(hsic, "MAX_CANDIDATES", 2)
    x = torch.randn(1, 20, 9)
    found = hsic_lasso(x, x[:, :, 7:8], torch.ones(1, 20).bool(), 0.1)
    assert found.coefficient[0].tolist() == pytest.approx([0] * 7 + [0.9, 0], abs=1e-3)


def test_a_node_is_explained_alike_alone_in_a_crowd_and_in_a_copy():
    data = random_nodes()
    model = MODELS.configure("gcn", "node", {}).build(data)
    together = graphlime(model, data, 8, 0.1).coefficient
    assert together[:-1].any()
    assert not together[-1].any()
    copied = graphlime(model, data.isolated(2), 8, 0.1).coefficient
    torch.testing.assert_close(copied, together, atol=2e-3, rtol=0)
    for node in (3, 29):
        alone = graphlime(model, data[torch.tensor([node])], 8, 0.1).coefficient
        torch.testing.assert_close(alone[0], together[node], atol=2e-3, rtol=0)
