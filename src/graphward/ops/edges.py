"""The structure of a graph, with every index that message passing derives from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.ops.ragged import ascending, enumerate_lists, offsets
from graphward.ops.sparse import Layout, Sparse


def pair_keys(pairs: Tensor, nodes: int) -> Tensor:
    """One integer for each of the `[2, m]` pairs, the same in both directions: `low × n + high`."""
    return torch.minimum(pairs[0], pairs[1]).mul_(nodes - 1).add_(pairs[0]).add_(pairs[1])


def both_ways(pairs: Tensor) -> Tensor:
    return torch.stack([pairs[0], pairs[1], pairs[1], pairs[0]]).view(2, -1)


def kept_columns(pairs: Tensor, keep: Tensor) -> Tensor:
    """`pairs[:, keep]`, for a mask or numbers, several times as fast."""
    numbers = keep.nonzero().squeeze(1) if keep.dtype == torch.bool else keep
    kept = pairs.new_empty(2, len(numbers))
    for row, own in zip(pairs, kept, strict=True):
        torch.index_select(row, 0, numbers, out=own)
    return kept


def distinct_pairs(pairs: Tensor, nodes: int, directed: bool = False) -> Tensor:
    """Each pair once, sorted and without self loops. Unless `directed`, it is `(low, high)`."""
    keys = pairs[0] * nodes + pairs[1] if directed else pair_keys(pairs, nodes)
    keys = ascending(keys.masked_fill_(pairs[0] == pairs[1], -1)).unique_consecutive()
    return _decoded(keys[int((keys[:1] < 0).sum()) :], nodes, 0)


def by_target(pairs: Tensor, nodes: int, directed: bool) -> Tensor:
    """The edges of distinct pairs in the order of their targets, which needs no further index."""
    keys = pairs.new_empty(2 - directed, pairs.shape[1])
    for end, row in enumerate(keys):
        torch.add(pairs[end], pairs[1 - end], alpha=nodes, out=row)
    return _decoded(ascending(keys.flatten()), nodes, 1)


def _decoded(keys: Tensor, nodes: int, major: int) -> Tensor:
    pairs = keys.new_empty(2, len(keys))
    torch.floor_divide(keys, nodes, out=pairs[major])
    torch.sub(keys, pairs[major], alpha=nodes, out=pairs[1 - major])
    return pairs


@dataclass(frozen=True, eq=False)
class Edges:
    """Directed edges `index[0] → index[1]` among `nodes` nodes, without self loops."""

    index: Tensor
    nodes: int
    _routes: dict[tuple[Tensor, int], list[Routes]] = field(
        default_factory=dict, init=False, repr=False
    )

    def __len__(self) -> int:
        return self.index.shape[1]

    def joins(self, pairs: Tensor) -> Tensor:
        """Which of the `[2, m]` pairs have an edge."""
        keys = pair_keys(pairs, self.nodes)
        return self._keys[torch.searchsorted(self._keys, keys)] == keys

    @cached_property
    def undirected(self) -> tuple[Tensor, Tensor]:
        """Each joined pair once, as `(low, high)`, and the pair that each edge belongs to."""
        keys, pair = pair_keys(self.index, self.nodes).unique(return_inverse=True)
        return torch.stack([keys // self.nodes, keys % self.nodes]), pair

    @cached_property
    def _keys(self) -> Tensor:
        """Sorted, and ending in one that is larger than any pair's."""
        return F.pad(pair_keys(self.undirected[0], self.nodes), (0, 1), value=self.nodes**2)

    @property
    def incoming(self) -> Layout:
        """Each node's sources as a row."""
        return self._incoming[0]

    def numbers(self, entries: Tensor) -> Tensor:
        """The edge in each of these entries of `incoming`."""
        order = self._incoming[1]
        return entries if order is None else order[entries]

    def weighing(self, values: Tensor) -> Sparse:
        """`incoming`, with a value for each edge."""
        layout, order = self._incoming
        return Sparse(layout, values if order is None else values.index_select(0, order))

    @cached_property
    def _incoming(self) -> tuple[Layout, Tensor | None]:
        source, target = self.index
        if (target[1:] < target[:-1]).any():
            return Layout.sort(target, source, self.nodes, self.nodes)
        ptr = offsets(target.bincount(minlength=self.nodes))
        return Layout(ptr, source.contiguous(), self.nodes), None

    @cached_property
    def everyone(self) -> Tensor:
        return torch.arange(self.nodes, device=self.index.device)

    @cached_property
    def routes(self) -> Routes:
        """The routes into every node."""
        return self.into(self.everyone)

    def into(self, targets: Tensor) -> Routes:
        """The routes into some nodes, from a row for every node."""
        start = self.incoming.ptr[targets]
        sizes = self.incoming.ptr[targets + 1] - start + 1
        ptr = offsets(sizes)
        entries = (start - ptr[:-1]).repeat_interleave(sizes)
        entries += torch.arange(len(entries), device=targets.device)
        loops = ptr[1:] - 1
        entries[loops] = 0  # Any edge stands in for a loop until it is overwritten.
        col, edge = (
            (self.incoming.col[entries], self.numbers(entries))
            if len(self)
            else (entries, 0 * entries)
        )
        col[loops], edge[loops] = targets, len(self) + targets
        return Routes(Layout(ptr, col, self.nodes), edge, self.everyone, targets)

    def towards(self, targets: Tensor, depth: int) -> list[Routes]:
        """The routes of `depth` layers that compute only what reaches `targets`.

        The first reads a row for every node; each later one reads the rows of the one before.
        Cached by the tensor's identity.
        """
        if (targets, depth) not in self._routes:
            direct = self.into(targets)
            layout, sources, earlier = direct.layout, direct.sources, []
            if depth > 1:
                reached = layout.col.bincount(minlength=self.nodes) > 0
                sources = reached.nonzero().squeeze(1)
                layout = Layout(layout.ptr, (reached.cumsum(0) - 1)[layout.col], len(sources))
                earlier = self.towards(sources, depth - 1)
            last = Routes(layout, direct.edge, sources, targets)
            self._routes[targets, depth] = [*earlier, last]
        return self._routes[targets, depth]


class Crowd(NamedTuple):
    """The edges into the targets that have more than some limit, one target after another."""

    edge: Tensor
    target: Tensor
    group: Tensor
    """The targets, numbered from 0."""
    beyond: Tensor
    """Whether an edge's place among those of its target is past the limit."""


@dataclass(frozen=True, eq=False)
class Routes:
    """The messages of one layer: a row for each target, with its edges and then its self loop."""

    layout: Layout
    edge: Tensor
    """Each entry's position in the list of edges followed by one loop per node."""
    sources: Tensor
    """The node of each column."""
    targets: Tensor
    """The node of each row."""
    _heads: dict[int, tuple[Layout, Tensor]] = field(default_factory=dict, init=False, repr=False)
    _crowds: dict[int, Crowd] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def selves(self) -> Tensor:
        """For each target, its own column."""
        return self.layout.col[self.layout.ptr[1:] - 1]

    @cached_property
    def own(self) -> Tensor:
        """For each entry, the column of the node that its message goes to."""
        return self.selves[self.layout.row]

    @cached_property
    def is_loop(self) -> Tensor:
        mask = torch.zeros_like(self.edge, dtype=torch.bool)
        return mask.index_fill_(0, self.layout.ptr[1:] - 1, True)

    @cached_property
    def loops_apart(self) -> Layout:
        """An edge reads row `2 × source` of its operand, and a loop the row after that."""
        return Layout(self.layout.ptr, 2 * self.layout.col + self.is_loop, 2 * self.layout.width)

    def crowd(self, limit: int) -> Crowd:
        if limit not in self._crowds:
            sizes = self.layout.ptr.diff() - 1
            rows = (sizes > limit).nonzero().squeeze(1)
            owner, place = enumerate_lists(sizes[rows])
            row = rows[owner]
            edge = self.edge[self.layout.ptr[row] + place]
            self._crowds[limit] = Crowd(edge, self.targets[row], owner, place >= limit)
        return self._crowds[limit]

    @cached_property
    def ends(self) -> Sparse:
        """Adds, for each entry, row `2 × source` and row `2 × target + 1` of its operand."""
        col = torch.stack([2 * self.layout.col, 2 * self.own + 1], dim=1).flatten()
        ptr = torch.arange(0, len(col) + 1, 2, device=col.device)
        return Sparse.ones(Layout(ptr, col, 2 * self.layout.width))

    @cached_property
    def totals(self) -> Sparse:
        """Sums per-entry values for each target."""
        entries = torch.arange(len(self.edge), device=self.edge.device)
        return Sparse.ones(Layout(self.layout.ptr, entries, len(entries)))

    def per_head(self, heads: int) -> tuple[Layout, Tensor]:
        """Every row and column once for each head, and the order of its `[entries, heads]`."""
        if heads not in self._heads:
            layout, head = self.layout, torch.arange(heads, device=self.edge.device)
            row, col = ((end[:, None] * heads + head).flatten() for end in (layout.row, layout.col))
            self._heads[heads] = Layout.sort(row, col, layout.height * heads, layout.width * heads)
        return self._heads[heads]
