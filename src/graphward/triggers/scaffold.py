"""Samples with empty triggers in place, to be filled again and again at no indexing cost."""

from dataclasses import replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.ops.edges import both_ways
from graphward.ops.features import Features
from graphward.ops.ragged import locate
from graphward.ops.sparse import Layout
from graphward.tasks.samples import Samples
from graphward.triggers.learned import Pattern


class Scaffold:
    """Every possible inner edge is there; a pattern switches it on or off through its weight."""

    def __init__(self, data: Samples, hosts: Tensor, size: int) -> None:
        chosen = data[hosts]
        sites = data.task.sites(chosen, size)
        self.host_anchors = chosen.anchors
        self.host_rows = data.task.host_rows(chosen)
        self.members = sites.members.flatten()
        blank = self.host_rows[0, 0].expand(len(self.members), -1)
        everything = torch.ones_like(sites.inner[0], dtype=torch.bool)
        self.samples = data.edited(sites.edit(Features((blank,)), everything), hosts).labelled

        graph = self.samples.graph
        inner = both_ways(sites.inner.flatten(1))
        among = self.is_trigger[graph.edge_index].all(dim=0).nonzero().squeeze(1)
        keys = (ends[0] * graph.nodes + ends[1] for ends in (graph.edge_index[:, among], inner))
        self._inner = among[locate(*keys)]
        self._weight = blank.new_ones(len(graph.edges)) if graph.weight is None else graph.weight

    def fill(self, pattern: Pattern) -> Samples:
        """The samples with these triggers, differentiable in their features and edges."""
        graph = self.samples.graph
        features = Features((*graph.features.parts[:-1], pattern.x), graph.features.order)
        weight = self._weight.index_copy(0, self._inner, pattern.edges.flatten().repeat(2))
        return self.samples.on(replace(graph, features=features, weight=weight))

    @cached_property
    def is_trigger(self) -> Tensor:
        """A mask over the nodes."""
        return self.samples.graph.renumbering(self.members) >= 0

    def edge_cosines(self, pattern: Pattern) -> tuple[Tensor, Tensor]:
        """The cosine across each possible edge at a trigger node, and whether it is present."""
        layout, neighbours, edge = self._trigger_edges
        rows = torch.cat([F.normalize(pattern.x, dim=1), neighbours])
        switches = pattern.edges.detach().flatten().repeat(2)
        present = torch.ones_like(self._weight).index_copy_(0, self._inner, switches)
        return layout.dots(rows, rows), present[edge]

    @cached_property
    def _trigger_edges(self) -> tuple[Layout, Tensor, Tensor]:
        """Those edges as a layout over trigger nodes and then real ones; the latter's unit rows."""
        graph = self.samples.graph
        source, target = graph.renumbering(self.members)[graph.edge_index]
        edge = (source < target).nonzero().squeeze(1)
        source, target = source[edge], target[edge]
        real = source < 0
        neighbours = graph.features[graph.edge_index[0, edge[real]]].dense()
        size = len(self.members) + len(neighbours)
        source[real] = torch.arange(len(self.members), size, device=edge.device)
        layout, order = Layout.sort(target, source, size, size)
        return layout, F.normalize(neighbours, dim=1), edge[order]
