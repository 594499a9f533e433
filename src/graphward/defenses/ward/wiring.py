"""Questions about how nodes are joined."""

import torch
from torch import Tensor

from graphward.data.graph import Graph
from graphward.ops.hashing import scattered
from graphward.ops.pendants import components

MAX_PIECE = 8
"""Most nodes in a piece, and most edges at one of them."""


def neighbours_in(graph: Graph, mask: Tensor) -> Tensor:
    """How many of each node's neighbours the mask holds."""
    source, target = graph.edge_index
    counts = torch.zeros_like(graph.ids, dtype=torch.int32)
    return counts.index_add_(0, target, mask.int().index_select(0, source))


def beside(graph: Graph, mask: Tensor) -> Tensor:
    return (neighbours_in(graph, mask) > 0) & ~mask


def scattered_part(graph: Graph, mask: Tensor) -> Tensor:
    """The mask without its large connected stretches, which are real clusters and no pieces."""
    component = components(graph.edge_index[:, mask[graph.edge_index].all(dim=0)], graph.nodes)
    return mask & (component.bincount()[component] <= 2 * MAX_PIECE)


def dead_ends(graph: Graph, size: int) -> Tensor:
    """A mask of the edges from a node with so little behind it that it may be a piece of `size`."""
    source, target = graph.edge_index
    busy = graph.degree > size
    behind = neighbours_in(graph, busy).masked_fill_(busy, -1)
    return behind.index_select(0, source) == busy.index_select(0, target)


def shapes(graph: Graph) -> Tensor:
    """For each edge, a number that stands for the degrees of the nodes behind its source."""
    source, target = graph.edge_index
    marks = (scattered(graph.degree.long()).double() * (1 << 24)).long()
    return torch.zeros_like(marks).index_add_(0, target, marks[source])[source] - marks[target]
