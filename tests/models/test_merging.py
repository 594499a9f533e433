import copy

import pytest
import torch
import torch.nn.functional as F

from graphward.models import MODELS
from graphward.models.merging import merged
from graphward.ops.dense import affine
from graphward.tasks import TASKS
from tests.builders import chains, random_graphs


@pytest.fixture
def batch():
    return TASKS["graph"].everything(chains(40))


@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_merged_rows_give_the_same_logits_gradients_and_statistics(name, batch):
    model = MODELS[name](layers=3, hidden=8, batch_norm=True, dropout=0).build(batch)
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    twin, results = copy.deepcopy(model), []
    for each, logits in ((model, model.training_logits(batch)), (twin, twin(batch))):
        gradients = torch.autograd.grad(F.cross_entropy(logits, batch.y), list(each.parameters()))
        results.append((logits, gradients, [b for b in each.buffers() if b.is_floating_point()]))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def test_rows_are_merged_exactly_where_the_trees_are_equal():
    data = random_graphs([6] * 30, kinds=2)
    neighbours = [data.edge_index[0, data.edge_index[1] == v].tolist() for v in range(180)]
    trees = [(tuple(x), len(near)) for x, near in zip(data.x.tolist(), neighbours, strict=True)]
    for counts in merged(data, 2).counts:
        trees = [(trees[v], tuple(sorted(trees[u] for u in neighbours[v]))) for v in range(180)]
        assert sorted(counts.tolist()) == sorted(map(trees.count, set(trees)))


def test_weighted_edges_are_not_merged(batch):
    weights = torch.rand(batch.graph.pairs.shape[1])
    assert merged(batch.on(batch.graph.weighted(weights)), 2) is None


def test_a_large_product_equals_the_plain_one_to_second_order():
    inputs = [
        torch.randn(*shape, requires_grad=True) for shape in ((2100, 128), (128, 130), (130,))
    ]
    results = []
    for product in (affine(*inputs), inputs[0] @ inputs[1] + inputs[2]):
        (first,) = torch.autograd.grad(product.square().mean(), inputs[0], create_graph=True)
        results.append((product, first * 1e3, torch.autograd.grad(first.square().sum(), inputs)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)
