"""The nodes that each sample is about: one node, a pair, or all the nodes of a graph."""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from graphward.ops.ragged import offsets, take_lists
from graphward.ops.sparse import Layout, Sparse


@dataclass(frozen=True, eq=False)
class Anchors:
    """Sample `i` has the anchors `nodes[ptr[i]:ptr[i + 1]]`."""

    nodes: Tensor
    ptr: Tensor
    _pools: dict[int, Sparse] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, rows: Tensor) -> Anchors:
        """From a `[samples, anchors]` matrix."""
        ptr = torch.arange(len(rows) + 1, device=rows.device) * rows.shape[1]
        return cls(rows.flatten(), ptr)

    @classmethod
    def runs(cls, sizes: Tensor) -> Anchors:
        """Consecutive nodes, so many for each sample."""
        return cls(torch.arange(int(sizes.sum()), device=sizes.device), offsets(sizes))

    def __len__(self) -> int:
        return len(self.ptr) - 1

    def __getitem__(self, samples: Tensor) -> Anchors:
        ptr, entries = take_lists(self.ptr, samples)
        return Anchors(self.nodes[entries], ptr)

    @cached_property
    def sizes(self) -> Tensor:
        return self.ptr.diff()

    @cached_property
    def owner(self) -> Tensor:
        """The sample of each of `nodes`."""
        return torch.repeat_interleave(self.sizes)

    @property
    def first(self) -> Tensor:
        return self.nodes[self.ptr[:-1]]

    def pool(self, h: Tensor) -> Tensor:
        """Add up, for each sample, its anchors' rows of a matrix over all the nodes."""
        if len(h) not in self._pools:
            self._pools[len(h)] = Sparse.ones(Layout(self.ptr, self.nodes, len(h)))
        return self._pools[len(h)] @ h

    def mean(self, rows: Tensor) -> Tensor:
        """Average, for each sample, a matrix with a row for each of `nodes`."""
        return Anchors.runs(self.sizes).pool(rows) / self.sizes.unsqueeze(1)

    def sorted(self) -> Anchors:
        """With each sample's anchors in ascending order."""
        order = self.nodes.argsort()
        return Anchors(self.nodes[order[self.owner[order].argsort(stable=True)]], self.ptr)
