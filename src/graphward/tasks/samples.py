"""Labelled samples in a graph: the one input of every model, attack and defense."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.data.edit import Edit
from graphward.data.graph import Graph
from graphward.ops.ragged import runs
from graphward.ops.unfold import SHARED, field_sizes, unfold
from graphward.tasks.anchors import Anchors

if TYPE_CHECKING:
    from graphward.tasks.task import Task

CHUNK_SIZE = 2_000_000
"""About how many nodes and edges the private copies of one chunk of samples hold."""


@dataclass(frozen=True, eq=False)
class Samples:
    task: Task
    graph: Graph
    anchors: Anchors
    y: Tensor
    """Each sample's class, from 0, or -1 where it has no label."""
    classes: int
    owner: Tensor | None = None
    """Once the samples are isolated, the sample that each node belongs to, or -1 if shared."""

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Tensor) -> Samples:
        """Some of the samples, by numbers or by a mask, in the same graph."""
        index = torch.arange(len(self), device=self.y.device)[chosen]
        return replace(self, anchors=self.anchors[index], y=self.y[index], owner=None)

    @property
    def x(self) -> Tensor:
        return self.graph.x

    @property
    def edge_index(self) -> Tensor:
        return self.graph.edge_index

    @property
    def labelled(self) -> Samples:
        return self if self._labelled is None else self._labelled

    @cached_property
    def _labelled(self) -> Samples | None:
        known = self.y != UNLABELLED
        return None if known.all() else self[known]

    @property
    def records(self) -> int:
        """How many things a defense can name as suspects: nodes, or on the graph task graphs."""
        return int(self.task.record_of(self).max()) + 1

    @cached_property
    def pair_records(self) -> Tensor:
        """The record at the low end of each of `graph.pairs`: on the graph task, its graph."""
        return self.task.record_of(self)[self.graph.pairs[0]]

    def without(self, suspects: Tensor) -> Samples:
        """The data without some records, given by a mask or by numbers. The rest are renumbered."""
        keep = torch.ones(self.records, dtype=torch.bool, device=self.y.device)
        keep[suspects] = False
        return self.task.select(self, keep.nonzero().squeeze(1))

    def on(self, graph: Graph) -> Samples:
        """The same samples in a changed graph."""
        return replace(self, graph=graph)

    def relabelled(self, samples: Tensor, labels: Tensor) -> Samples:
        return replace(self, y=self.y.index_put((samples,), labels))

    def edited(self, edit: Edit, hosts: Tensor | None = None) -> Samples:
        """With one of the edit's triggers on each host; by default, on every sample."""
        hosts = torch.arange(len(self), device=self.y.device) if hosts is None else hosts
        graph, owner = edit.apply(self.graph), self.owner
        if owner is not None:
            owner = F.pad(owner, (0, graph.nodes - len(owner)))
            owner[edit.members] = hosts.unsqueeze(1)
        return self.task.adopt(replace(self, graph=graph, owner=owner), edit, hosts)

    def copies(self, depth: int, fanout: int | None = None) -> Samples:
        """Each sample in its own copy of what a model of this depth sees, with the true degrees.

        One backward pass then gives every sample's gradients. With `fanout`, only that many of a
        node's edges are followed, each weighted to stand for its share of the rest.
        """
        return self._unfolded(depth, depth, fanout)

    def isolated(self, depth: int) -> Samples:
        """The smallest graph in which an edit at one sample's anchors cannot reach another sample.

        A node `r` hops out is changed from layer `r` on, and matters up to layer `depth - r`. So
        only nodes within `depth // 2` hops need a private copy.
        """
        return self._unfolded(depth, max(1, depth // 2), None)

    def around(self, depth: int, fanout: int | None = None) -> Samples:
        """In just the part of the graph that they see, with `fanout` as in `copies`."""
        nodes, place = self.anchors.nodes.unique(return_inverse=True)
        part = unfold(self.graph.edges, nodes, torch.full_like(nodes, SHARED), depth, 0, fanout)
        anchors = Anchors(place, self.anchors.ptr)
        return replace(self, graph=self.graph.copied(part), anchors=anchors, owner=None)

    def chunks(self, hops: int) -> Iterator[Samples]:
        """The samples, in order, in runs whose neighbourhoods of `hops` fit in memory."""
        sizes = field_sizes(self.graph.edges, hops).unsqueeze(1)
        for run in runs(self.anchors.pool(sizes).squeeze(1), CHUNK_SIZE):
            yield self[run]

    def to(self, device: torch.device) -> Samples:
        anchors = Anchors(self.anchors.nodes.to(device), self.anchors.ptr.to(device))
        return Samples(self.task, self.graph.to(device), anchors, self.y.to(device), self.classes)

    def _unfolded(self, depth: int, private: int, fanout: int | None) -> Samples:
        anchors = self.anchors
        copies = unfold(self.graph.edges, anchors.nodes, anchors.owner, depth, private, fanout)
        first = Anchors.runs(anchors.sizes)
        return replace(self, graph=self.graph.copied(copies), anchors=first, owner=copies.owner)
