"""Copy the receptive fields of many samples into one graph, in which they cannot interact.

Each sample gets private copies of the nodes within `private` hops of its anchors. Nodes further
out are copied once for all samples; they send messages to private copies and never receive any.
So a change at one sample's anchors reaches no other sample, and the far part of a dense
neighbourhood is computed once. Edges into the outermost nodes are left out: a layer reads only
the features and the degree of those.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphward.ops.edges import Edges
from graphward.ops.ragged import enumerate_lists, locate
from graphward.ops.sparse import Sparse

SHARED = -1


@dataclass(frozen=True)
class Unfolding:
    """The copies begin with the anchors, in their order."""

    node: Tensor
    """The original of each copy."""
    owner: Tensor
    """The sample that each copy belongs to, or `SHARED`."""
    index: Tensor
    """`[2, m]` edges among the copies."""
    edge: Tensor
    """The original of each edge."""
    stands_for: Tensor
    """How many edges each one represents: 1 unless its target's edges were sampled."""


def unfold(
    edges: Edges, anchors: Tensor, owner: Tensor, depth: int, private: int, fanout: int | None
) -> Unfolding:
    """Follow at most `fanout` edges into each node, `depth` hops out from each owner's anchors.

    Without `private` hops, the owner must be `SHARED`.
    """
    layout = edges.incoming
    n = edges.nodes
    keys = owner * n + anchors  # Python's modulo recovers the node even for the owner -1.
    done = 0
    index, edge, stands_for = [anchors.new_empty(2, 0)], [anchors[:0]], [anchors[:0].float()]
    for hop in range(depth):
        frontier = keys[done:]
        receiver, entry, share = _entries(layout.ptr, frontier % n, fanout)
        source = layout.col[entry]
        wanted = (frontier - frontier % n)[receiver] + source
        if hop >= private > 0:
            wanted = torch.where(locate(keys, wanted) >= 0, wanted, SHARED * n + source)
        sender = locate(keys, wanted)
        new = sender < 0
        fresh, rank = wanted[new].unique(return_inverse=True)
        sender[new] = len(keys) + rank
        index.append(torch.stack([sender, done + receiver]))
        edge.append(edges.numbers(entry))
        stands_for.append(share[receiver])
        done, keys = len(keys), torch.cat([keys, fresh])
    return Unfolding(
        keys % n, keys // n, torch.cat(index, dim=1), torch.cat(edge), torch.cat(stands_for)
    )


def field_sizes(edges: Edges, hops: int) -> Tensor:
    """For each node, an upper bound on the nodes and edges within `hops` of it."""
    adjacency = Sparse.ones(edges.incoming)
    walks = adjacency.values.new_ones(edges.nodes, 1)
    for _ in range(hops):
        walks = (1 + adjacency @ walks).clamp_(max=len(edges) + edges.nodes)
    return walks.squeeze(1)


def _entries(ptr: Tensor, rows: Tensor, fanout: int | None) -> tuple[Tensor, Tensor, Tensor]:
    """Entries of the rows; of a long row, `fanout` evenly spaced ones from a random start."""
    start = ptr[rows]
    degree = ptr[rows + 1] - start
    taken = degree if fanout is None else degree.clamp(max=fanout)
    row, place = enumerate_lists(taken)
    if fanout is not None:
        shift = (torch.rand(len(rows), device=rows.device) * degree).long()
        place = (place * degree[row] // taken[row] + shift[row]) % degree[row]
    return row, start[row] + place, degree / taken
