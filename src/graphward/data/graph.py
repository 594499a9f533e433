"""The graph that every stage passes on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from graphward.data.attributes import EdgeAttributes
from graphward.ops.block import Block
from graphward.ops.edges import Edges, Routes, both_ways, by_target, distinct_pairs, kept_columns
from graphward.ops.features import Features
from graphward.ops.ragged import runs
from graphward.ops.unfold import Unfolding

LARGE = 1 << 23
"""With more edges, a graph keeps no index that it can do without."""
SLICE = 1 << 20


@dataclass(frozen=True, eq=False)
class Graph:
    """Immutable, so whatever is derived from it is computed once. Many graphs form a union."""

    features: Features
    edges: Edges
    ids: Tensor
    """Each node's number in the graph that it was cut or copied from."""
    weight: Tensor | None = None
    """A multiplier on each edge's message, for gradients on edges and for sampled neighbours."""
    outside: Tensor | None = None
    """In a copied neighbourhood, the part of each node's degree whose edges were left out."""
    attributes: EdgeAttributes | None = None
    _blocks: dict[Routes, Block] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        x: Tensor | Features,
        edge_index: Tensor,
        directed: bool = False,
        attributes: Tensor | None = None,
    ) -> Graph:
        """Repeated edges and self loops are dropped, and unless `directed` so are directions."""
        features = x if isinstance(x, Features) else Features.of(x.float())
        nodes = len(features)
        pairs = distinct_pairs(edge_index, nodes, directed)
        if (2 - directed) * pairs.shape[1] > LARGE:
            edges = Edges(by_target(pairs, nodes, directed), nodes)
        else:
            edges = Edges(pairs if directed else both_ways(pairs), nodes)
        kept = None if attributes is None else EdgeAttributes.of(edges, edge_index, attributes)
        return cls(features, edges, torch.arange(nodes, device=edge_index.device), attributes=kept)

    @property
    def nodes(self) -> int:
        return self.edges.nodes

    @property
    def large(self) -> bool:
        return len(self.edges) > LARGE

    @property
    def edge_index(self) -> Tensor:
        return self.edges.index

    @property
    def edge_attr(self) -> Tensor | None:
        return None if self.attributes is None else self.attributes.values

    @property
    def pairs(self) -> Tensor:
        """Each undirected edge once, as `(low, high)`."""
        return self.edges.undirected[0]

    @cached_property
    def x(self) -> Tensor:
        """The features as a dense matrix."""
        return self.features.dense()

    @cached_property
    def degree(self) -> Tensor:
        device = self.ids.device
        weight = torch.ones(len(self.edges), device=device) if self.weight is None else self.weight
        outside = weight.new_zeros(self.nodes) if self.outside is None else self.outside
        return outside.index_add(0, self.edge_index[1], weight)

    def blocks(self, depth: int, targets: Tensor | None = None) -> list[Block]:
        """Each layer's messages: those that reach `targets` in the end, or all."""
        edges = self.edges
        layers = [edges.routes] * depth if targets is None else edges.towards(targets, depth)
        for routes in layers:
            if routes not in self._blocks:
                self._blocks[routes] = Block(routes, self.weight, self.degree)
        return [self._blocks[routes] for routes in layers]

    def mixed(self, mix: Callable[[Block], Tensor], targets: Tensor | None = None) -> Tensor:
        """One layer's output for some nodes or all, a slice at a time. No index is kept."""
        edges = self.edges
        targets = edges.everyone if targets is None else targets
        slices = runs(edges.incoming.ptr.diff()[targets] + 1, SLICE) if len(targets) else [targets]
        return torch.cat(
            [mix(Block(edges.into(targets[s]), self.weight, self.degree)) for s in slices]
        )

    def uncached(self) -> Graph:
        """The same graph, whose indexes go when this object does."""
        return replace(self, edges=Edges(self.edge_index, self.nodes))

    def keeping(self, keep: Tensor) -> Graph:
        """With only some of its edges, given by a mask or by numbers."""
        return replace(
            self,
            edges=Edges(kept_columns(self.edge_index, keep), self.nodes),
            weight=None if self.weight is None else self.weight[keep],
            attributes=self.attributes and self.attributes[keep],
        )

    def only(self, keep: Tensor) -> Graph:
        """With only those of `pairs` that the mask keeps."""
        return self.keeping(keep[self.edges.undirected[1]])

    def weighted(self, weights: Tensor) -> Graph:
        """With each of `pairs` scaled by its weight, differentiably. At 0 an edge is absent."""
        weight = weights.to(self.degree.dtype).index_select(0, self.edges.undirected[1])
        return replace(self, weight=weight if self.weight is None else weight * self.weight)

    def subgraph(self, nodes: Tensor) -> Graph:
        """The graph among `nodes`, numbered in their order."""
        position = self.renumbering(nodes)
        inside = (position >= 0)[self.edge_index].all(dim=0)
        return Graph(
            self.features[nodes],
            Edges(position[kept_columns(self.edge_index, inside)], len(nodes)),
            self.ids[nodes],
            None if self.weight is None else self.weight[inside],
            None if self.outside is None else self.outside[nodes],
            self.attributes and self.attributes[inside],
        )

    def renumbering(self, nodes: Tensor) -> Tensor:
        """Each node's position in `nodes`, or -1."""
        position = torch.arange(len(nodes), device=nodes.device)
        return nodes.new_full((self.nodes,), -1).index_copy_(0, nodes, position)

    def copied(self, copies: Unfolding) -> Graph:
        """The graph of an unfolding, in which every copy has its original's degree."""
        weight = copies.stands_for
        if self.weight is not None:
            weight = weight * self.weight[copies.edge]
        outside = self.degree[copies.node].index_add(0, copies.index[1], weight, alpha=-1)
        return Graph(
            self.features[copies.node],
            Edges(copies.index, len(copies.node)),
            self.ids[copies.node],
            None if bool((weight == 1).all()) else weight,
            outside,
            self.attributes and self.attributes[copies.edge],
        )

    def to(self, device: torch.device) -> Graph:
        return Graph(
            self.features.to(device),
            Edges(self.edge_index.to(device), self.nodes),
            self.ids.to(device),
            None if self.weight is None else self.weight.to(device),
            None if self.outside is None else self.outside.to(device),
            self.attributes and self.attributes.to(device),
        )
