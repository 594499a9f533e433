"""The samplers of GraphSAINT and FastGCN."""

import pytest
import torch

from graphward.errors import InputError
from graphward.models.fastgcn import FastGCN
from graphward.models.saint import Census, SAINTEdge, SAINTNode, SAINTWalk
from graphward.models.sampled import whole_adjacency
from graphward.training.trainer import TrainSettings, classification_loss, fit
from tests.builders import random_nodes


@pytest.fixture
def data():
    return random_nodes(nodes=10, edges=16, density=1.0)


def visits(kind, data, **settings):
    sampler = kind(subgraphs=40_000, share=0.01, **settings)
    return sampler.visits(whole_adjacency(data), data.graph.edges.incoming)


def shares(keys, count):
    return keys.bincount(minlength=count) / len(keys)


def joined(data):
    return torch.zeros(10, 10).index_put_(tuple(data.edge_index), torch.tensor(1.0))


def test_a_node_is_drawn_by_the_squared_length_of_its_column(data):
    odds = whole_adjacency(data).to_dense().square().sum(dim=0)
    found = shares(visits(SAINTNode, data).flatten(), 10)
    torch.testing.assert_close(found, odds / odds.sum(), atol=0.008, rtol=0)


def test_an_edge_is_drawn_by_the_inverse_degrees_of_its_ends(data):
    low, high = data.graph.pairs
    odds = 1 / data.graph.degree[low] + 1 / data.graph.degree[high]
    one, other = visits(SAINTEdge, data).sort(dim=1).values.T
    found = shares(one * 10 + other, 100)[low * 10 + high]
    torch.testing.assert_close(found, odds / odds.sum(), atol=0.008, rtol=0)


def test_walks_start_anywhere_and_follow_the_edges(data):
    moves = joined(data) + torch.diag(data.graph.degree == 0)
    moves /= moves.sum(dim=1, keepdim=True)
    root, _, _, end = visits(SAINTWalk, data, walk=3).T
    found = shares(root * 10 + end, 100).view(10, 10)
    torch.testing.assert_close(found, moves.matrix_power(3) / 10, atol=0.006, rtol=0)


@pytest.mark.parametrize("kind", [SAINTNode, SAINTEdge, SAINTWalk])
def test_saint_is_unbiased_in_its_messages_and_its_loss(kind, data):
    """Exactly so over the counted subgraphs, which take their turns here."""
    data = data[data.graph.degree > 0]
    labelled, count = data.anchors.nodes, len(data)
    settings = kind(layers=1, share=0.6, subgraphs=300)
    census, sampler = Census.of(data, settings), settings.sampler()
    sums, seen, losses, loss = torch.zeros(count, 12), torch.zeros(count, 1), torch.rand(count), 0
    for nodes in census.subgraphs:
        if not torch.isin(nodes, labelled).any():
            continue
        sampler.census = Census(census.edges, [nodes], census.node_counts, census.corrections)
        draw = sampler.draw(data)
        sums[draw.samples] += draw.adjacencies[0] @ data.x[draw.nodes]
        seen[draw.samples] += 1
        loss += (losses[draw.samples] * draw.weight).mean()
    torch.testing.assert_close(sums / seen, (whole_adjacency(data) @ data.x)[labelled])
    torch.testing.assert_close(loss, losses.mean())


def test_fastgcn_is_unbiased_through_two_layers(data):
    sampler = FastGCN(batch_size=5, draws=6).sampler()
    h, sums, seen = torch.rand(10, 1), torch.zeros(10, 1), torch.zeros(10, 1)
    for _ in range(1500):
        nodes, (first, second), samples, _ = sampler.draw(data)
        assert len(samples) == 5
        assert max(len(nodes), len(first)) <= 6
        sums[samples] += second @ (first @ h[nodes])
        seen[samples] += 1
    whole = whole_adjacency(data)
    torch.testing.assert_close(sums / seen, whole @ (whole @ h), atol=0.06, rtol=0)


@pytest.mark.parametrize(("features", "density"), [(12, 1.0), (12, 0.2), (200, 0.01)])
def test_a_large_draw_gives_the_whole_graphs_gradient(features, density):
    data = random_nodes(10, 16, features, density=density)[torch.tensor([7, 2, 9, 4])]
    model = FastGCN(draws=1_000_000, dropout=0).build(data)
    gradients = [
        torch.autograd.grad(classification_loss(model.train(mode), data), model.first.weight)
        for mode in (True, False)
    ]
    torch.testing.assert_close(*gradients, atol=0.003, rtol=0)
    assert not torch.equal(gradients[0][0], gradients[1][0])


@pytest.mark.parametrize(
    ("settings", "steps"),
    [(FastGCN(batch_size=4, draws=1, batch_norm=True), 3), (SAINTNode(steps=7, subgraphs=5), 7)],
)
def test_an_epoch_has_a_step_for_each_draw(data, settings, steps):
    losses = []

    def loss(model, batch):
        losses.append(classification_loss(model, batch))
        return losses[-1]

    fit(settings.build(data), data, TrainSettings(epochs=2), loss)
    assert len(losses) == 2 * steps


def test_saint_says_so_when_it_can_reach_no_label(data):
    with pytest.raises(InputError, match="no subgraph with a labelled node"):
        SAINTEdge(subgraphs=5).sampler().draw(data[torch.tensor([9])])
