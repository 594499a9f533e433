"""DMGNN's diffusion: noise on a graph's pairs, and a network that undoes it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphward.data.graph import Graph
from graphward.models.gcn import GCNLayer
from graphward.ops.edges import Edges, both_ways, distinct_pairs
from graphward.tasks.samples import Samples


class Noisy(NamedTuple):
    graph: Graph
    level: Tensor
    """β, for each node: the chance that a pair in its graph was flipped."""


def noisy(graphs: Samples, max_noise: float) -> Noisy:
    """Flip each pair with a chance drawn for its graph, without listing the pairs."""
    graph, sizes = graphs.graph, graphs.anchors.sizes
    level = max_noise * torch.rand(len(graphs))
    # A Poisson number of draws at this rate hits each pair with probability `level`.
    added = non_edges(graphs, torch.poisson(-(-level).log1p() * sizes.square() / 2).long())
    kept = graph.pairs[:, torch.rand(len(graphs.pair_records)) >= level[graphs.pair_records]]
    edges = Edges(both_ways(torch.cat([kept, added], dim=1)), graph.nodes)
    return Noisy(Graph(graph.features, edges, graph.ids), level[graphs.task.record_of(graphs)])


def non_edges(graphs: Samples, draws: Tensor) -> Tensor:
    """The distinct unjoined pairs among so many drawn within each graph."""
    anchors, owner = graphs.anchors, torch.repeat_interleave(draws)
    place = torch.randint(1 << 62, (2, len(owner))) % anchors.sizes[owner]
    pairs = distinct_pairs(anchors.nodes[anchors.ptr[owner] + place], graphs.graph.nodes)
    return pairs[:, ~graphs.graph.edges.joins(pairs)]


class Denoiser(nn.Module):
    """A 2-layer GCN on the noisy graph, and an MLP on pairs of its embeddings."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.own = nn.Linear(features + 2, hidden)
        self.layers = nn.ModuleList(GCNLayer(hidden, hidden) for _ in range(2))
        self.pair = nn.Sequential(
            nn.Linear(2 * hidden + 1, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, seen: Noisy, pairs: Tensor) -> Tensor:
        """The log-odds that each of the `[2, m]` pairs had an edge."""
        graph = seen.graph
        h = self.own(torch.column_stack([graph.x, seen.level, graph.degree.log1p()]))
        for layer, block in zip(self.layers, graph.blocks(len(self.layers)), strict=True):
            h = h + F.relu(layer(h, block))
        one, other = (h.index_select(0, end) for end in pairs)
        odds: Tensor = self.pair(
            torch.column_stack([one * other, one + other, graph.edges.joins(pairs)])
        )
        return odds.squeeze(1)
