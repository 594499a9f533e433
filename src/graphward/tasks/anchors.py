"""The nodes that each sample is about: one node, a pair, or all the nodes of a graph."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from graphward.ops.ragged import take_lists
from graphward.ops.sparse import Layout, Sparse


@dataclass(frozen=True, eq=False)
class Anchors:
    """Sample `i` has the anchors `nodes[ptr[i]:ptr[i + 1]]`."""

    nodes: Tensor
    ptr: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> Anchors:
        """From a `[samples, anchors]` matrix."""
        ptr = torch.arange(len(rows) + 1, device=rows.device) * rows.shape[1]
        return cls(rows.flatten(), ptr)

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

    def sum(self, rows: Tensor) -> Tensor:
        """Add up, for each sample, a `[len(nodes), width]` matrix."""
        return self._totals @ rows

    def mean(self, rows: Tensor) -> Tensor:
        return self.sum(rows) / self.sizes.unsqueeze(1)

    @cached_property
    def _totals(self) -> Sparse:
        entries = torch.arange(len(self.nodes), device=self.nodes.device)
        return Sparse.ones(Layout(self.ptr, entries, len(entries)))
