"""A change to a graph, stated so that the harness can check it before it is made."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.data.graph import Graph
from graphward.ops.edges import Edges, both_ways, distinct_pairs, pair_keys
from graphward.ops.features import Features
from graphward.ops.ragged import locate

NEW_IDS = 1 << 31
"""Where the ids of new nodes start, so that none is taken for a real node that is hidden."""


@dataclass(frozen=True)
class Edit:
    """One trigger for each of some samples."""

    members: Tensor
    """`[samples, size]` nodes of each trigger. Numbers past the graph's last node are new nodes.

    Triggers may share a node.
    """
    features: Features | None
    """A row for each of `members.flatten()`, or `None` to leave their features as they are."""
    added: Tensor
    """`[2, m]` undirected edges."""
    removed: Tensor
    """`[2, r]` undirected edges, removed before any is added."""

    def apply(self, graph: Graph) -> Graph:
        """The edited graph. The added edges come last, in both directions."""
        features = graph.features
        if self.features is not None and self.members.numel():
            features = features.written(self.members.flatten(), self.features)
        nodes = len(features)
        added = distinct_pairs(self.added, nodes)
        replaced = pair_keys(torch.cat([self.removed, added], dim=1), nodes).unique()
        rest = _without(graph, replaced, nodes)
        new, first_id = nodes - graph.nodes, max(NEW_IDS, int(graph.ids.max()) + 1)
        return Graph(
            features,
            Edges(torch.cat([rest.edge_index, both_ways(added)], dim=1), nodes),
            torch.cat([graph.ids, first_id + torch.arange(new, device=added.device)]),
            None if rest.weight is None else F.pad(rest.weight, (0, 2 * added.shape[1]), value=1.0),
            None if rest.outside is None else F.pad(rest.outside, (0, new)),
            rest.attributes and rest.attributes.extended(2 * added.shape[1]),
        )


def _without(graph: Graph, keys: Tensor, nodes: int) -> Graph:
    """Only the edges between two nodes that some key names are looked up."""
    named = keys.new_zeros(nodes, dtype=torch.bool)
    named[keys // nodes], named[keys % nodes] = True, True
    gone = named[graph.edge_index].all(dim=0)
    gone[gone.clone()] = locate(keys, pair_keys(graph.edge_index[:, gone], nodes)) >= 0
    return graph.keeping(~gone) if gone.any() else graph
