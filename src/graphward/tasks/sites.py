"""Where triggers go, before anything is known of their content."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphward.data.edit import Edit
from graphward.ops.features import Features


def inner_pairs(size: int) -> int:
    """How many edges a trigger can have among its own nodes."""
    return size * (size - 1) // 2


@dataclass(frozen=True)
class Sites:
    members: Tensor
    """`[samples, size]` nodes that will carry the triggers, new or existing."""
    links: Tensor
    """`[2, k]` edges that join new nodes to the graph."""
    cut: Tensor
    """`[2, r]` edges that make way for the triggers' own."""

    @classmethod
    def hanging(cls, hosts: Tensor, nodes: int, size: int) -> "Sites":
        """New nodes, of which the first is joined to the host."""
        members = nodes + torch.arange(len(hosts) * size, device=hosts.device).view(-1, size)
        return cls(members, torch.stack([hosts, members[:, 0]]), hosts.new_empty(2, 0))

    @property
    def inner(self) -> Tensor:
        """`[2, samples, pairs]`: every pair within each trigger."""
        size = self.members.shape[1]
        pairs = torch.triu_indices(size, size, 1, device=self.members.device)
        return self.members[:, pairs].transpose(0, 1)

    def edit(self, features: Features | None, present: Tensor) -> Edit:
        """Fill the sites. `present` is a `[samples, pairs]` mask over `inner`."""
        added = torch.cat([self.links, self.inner[:, present]], dim=1)
        return Edit(self.members, features, added, self.cut)
