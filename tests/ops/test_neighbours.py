"""Sampled neighbours, and maxima over weighted ones."""

from dataclasses import replace

import torch

from graphward.ops.extremes import weighted_maxima
from graphward.ops.sparse import Sparse
from tests.builders import random_nodes


def test_thinning_keeps_so_many_present_edges_and_the_mean_on_average():
    graph = random_nodes(nodes=12, edges=50).graph
    graph = replace(graph, weight=(torch.rand(len(graph.edges)) < 0.7).float())
    targets, z = torch.tensor([3, 11, 0, 7]), torch.rand(24, 1)
    (block,) = graph.blocks(1, targets)
    assert graph.degree[targets].max() > 3
    draws = [block.thinned(2, len(graph.edges)) for _ in range(1000)]
    for each in draws[:20]:
        kept = each.neighbours.to_dense().sum(dim=1)
        assert torch.equal(kept, graph.degree[targets].clamp(max=2))
    mean = torch.stack([each.mean_and_own @ z for each in draws]).mean(dim=0)
    torch.testing.assert_close(mean, block.mean_and_own @ z, atol=0.025, rtol=0)


def test_weighted_maxima_by_hand():
    layout = Sparse.of(
        torch.tensor([[1.0, 1, 1], [0, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 0]])
    ).layout
    weight = torch.tensor([1, 1, 0, 3, 0.5, 0, 0.5], requires_grad=True)
    peaks = weighted_maxima(Sparse(layout, weight), torch.tensor([[-1.0], [2], [6]]))
    assert peaks.flatten().tolist() == [2, 4, 0, 1, 0]
    # Each is what its row gains from the edge.
    assert torch.autograd.grad(peaks.sum(), weight)[0].tolist() == [0, 3, 4, 0, 4, -1, 2]
