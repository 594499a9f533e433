"""Nodes with the same computation tree have the same embedding, so one row can serve them all.

In a batch of molecules that leaves about 2%, 20%, 55% and 70% of the rows in layers 1 to 4.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from graphward.ops.edges import Edges, Routes
from graphward.ops.hashing import hashed
from graphward.ops.sparse import Layout


class Level(NamedTuple):
    """The distinct trees of one height."""

    tree: Tensor
    """Each node's tree."""
    example: Tensor
    """A node for each tree."""
    counts: Tensor
    """How many nodes have each tree."""


def levels(x: Tensor, edges: Edges) -> Iterator[Level]:
    """Weisfeiler–Lehman colours, from height 0: a node's features and its degree."""
    source, target = edges.index
    row, column = x.nonzero().T
    cells = hashed(x[row, column].view(torch.int32) + (column << 32))
    colour = target.bincount(minlength=edges.nodes).index_add_(0, row, cells)
    nodes = torch.arange(edges.nodes, device=x.device)
    while True:
        _, tree, counts = colour.unique(return_inverse=True, return_counts=True)
        example = counts.scatter_reduce(0, tree, nodes, "amin", include_self=False)
        yield Level(tree, example, counts)
        message = hashed(colour)
        colour = hashed(message).index_add_(0, target, message[source])


def routes_between(edges: Edges, below: Level, above: Level) -> Routes:
    """The layer that makes a row for each tree above from the rows of the trees below."""
    layout, entries = edges.routes.layout.take(above.example)
    layout = Layout(layout.ptr, below.tree[layout.col], len(below.example))
    return Routes(layout, edges.routes.edge[entries], below.example, above.example)
