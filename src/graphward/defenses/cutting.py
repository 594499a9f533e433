"""Deleting chosen edges in both of their directions."""

import torch
from torch import Tensor

from graphward.data.graph import Graph
from graphward.tasks.samples import Samples


def spared(graph: Graph, edges: Tensor) -> Tensor:
    """A mask of the `pairs` that none of these edges, given by a mask or by numbers, belongs to."""
    pairs, pair = graph.edges.undirected
    return torch.ones_like(pairs[0], dtype=torch.bool).index_fill_(0, pair[edges], False)


def cut(data: Samples, edges: Tensor) -> Samples:
    return data.on(data.graph.only(spared(data.graph, edges)))
