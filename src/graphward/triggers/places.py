"""Real nodes that a trigger takes over, where samples may give different numbers of them."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from graphward.data.edit import Edit
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.ops.ragged import ranks
from graphward.scores.explainer import node_masks
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples


@dataclass(frozen=True)
class Places:
    """A sample with fewer nodes than the others repeats its own, so that none is invented."""

    members: Tensor
    """`[samples, size]` nodes."""
    rank: Tensor
    """Each member's place in its sample's order, from 0."""

    @classmethod
    def top(cls, anchors: Anchors, priority: Tensor, count: Tensor | int) -> Self:
        """So many of each sample's anchors, by falling priority, or all that it has."""
        taken = anchors.sizes.clamp(max=count)
        starts = anchors.ptr[:-1]
        position = starts[anchors.owner] + ranks(priority, anchors.owner)
        ordered = torch.empty_like(anchors.nodes).index_copy_(0, position, anchors.nodes)
        rank = torch.arange(int(taken.max()), device=taken.device) % taken.unsqueeze(1)
        return cls(ordered[starts.unsqueeze(1) + rank], rank)

    def edit(self, rows: Features) -> Edit:
        """Write a row for each of `members.flatten()`, and change no edge."""
        no_edges = self.members.new_empty(2, 0)
        return Edit(self.members, rows, no_edges, no_edges)


def importance(surrogate: Model, graphs: Samples, steps: int) -> Tensor:
    """GNNExplainer's mask on each anchor, for the class that the surrogate predicts."""
    copies = graphs.copies(surrogate.depth)
    return node_masks(surrogate, replace(copies, y=surrogate.predict(copies)), steps)
