"""The structure of a graph, with every index that message passing derives from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from graphward.ops.sparse import Layout, Sparse


def pair_keys(pairs: Tensor, nodes: int) -> Tensor:
    """One integer for each of the `[2, m]` pairs, the same in both directions."""
    return torch.minimum(pairs[0], pairs[1]) * nodes + torch.maximum(pairs[0], pairs[1])


def both_ways(pairs: Tensor) -> Tensor:
    return torch.cat([pairs, pairs.flip(0)], dim=1)


def distinct_pairs(pairs: Tensor, nodes: int) -> Tensor:
    """Each unordered pair once, as `(low, high)`, sorted and without self loops."""
    keys = pair_keys(pairs, nodes)[pairs[0] != pairs[1]].unique()
    return torch.stack([keys // nodes, keys % nodes])


@dataclass(frozen=True, eq=False)
class Edges:
    """Directed edges `index[0] → index[1]` among `nodes` nodes, without self loops."""

    index: Tensor
    nodes: int
    _routes: dict[Tensor | None, Routes] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.index.shape[1]

    @cached_property
    def incoming(self) -> tuple[Layout, Tensor]:
        """Each node's sources as a row, and the number of the edge in each entry."""
        return Layout.sort(self.index[1], self.index[0], self.nodes, self.nodes)

    def into(self, targets: Tensor | None) -> Routes:
        """The routes into `targets`, or into every node. Cached by the tensor's identity."""
        if targets not in self._routes:
            self._routes[targets] = self._route(targets)
        return self._routes[targets]

    def _route(self, targets: Tensor | None) -> Routes:
        if targets is not None:
            full = self.into(None)
            layout, entries = full.layout.take(targets)
            return Routes(layout, full.edge[entries], targets)
        everyone = torch.arange(self.nodes, device=self.index.device)
        source, target = torch.cat([self.index, everyone.expand(2, -1)], dim=1)
        return Routes(*Layout.sort(target, source, self.nodes, self.nodes), everyone)


@dataclass(frozen=True, eq=False)
class Routes:
    """The messages of one layer: a row for each target, an entry for each edge and self loop."""

    layout: Layout
    edge: Tensor
    """Each entry's position in the list of edges followed by one loop per node."""
    targets: Tensor
    _heads: dict[int, Layout] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def target(self) -> Tensor:
        """The node that each entry's message goes to."""
        return self.targets[self.layout.row]

    @cached_property
    def ends(self) -> Sparse:
        """Adds, for each entry, row `2 × source` and row `2 × target + 1` of its operand."""
        col = torch.stack([2 * self.layout.col, 2 * self.target + 1], dim=1).flatten()
        ptr = torch.arange(0, len(col) + 1, 2, device=col.device)
        return Sparse.ones(Layout(ptr, col, 2 * self.layout.width))

    @cached_property
    def totals(self) -> Sparse:
        """Sums per-entry values for each target."""
        entries = torch.arange(len(self.edge), device=self.edge.device)
        return Sparse.ones(Layout(self.layout.ptr, entries, len(entries)))

    def per_head(self, heads: int) -> Layout:
        """One copy of the rows for each head, reading row `source × heads + head`."""
        if heads not in self._heads:
            ptr, col = self.layout.ptr, self.layout.col
            head = torch.arange(heads, device=col.device).unsqueeze(1)
            ptr = torch.cat([(ptr[:-1] + head * len(col)).flatten(), ptr[-1:] * heads])
            col = (col * heads + head).flatten()
            self._heads[heads] = Layout(ptr, col, self.layout.width * heads)
        return self._heads[heads]
