"""A trigger that adapts to its host: Equation 5 of the Ba-Logic paper."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from graphward.data.edit import Edit
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.tasks.sites import inner_pairs
from graphward.triggers.access import Access
from graphward.triggers.trigger import Trigger, shortened

Relay = Literal["training", "always", "never"]


class Pattern(NamedTuple):
    x: Tensor
    """`[samples × size, features]`."""
    edges: Tensor
    """`[samples, pairs]`, each 0 or 1."""


class Generator(Trigger):
    """An MLP with one head for features and one for discrete edges.

    Features are the host's row plus a residual, cut to the norm limit. Inputs and residuals are in
    units of a typical row, so that one learning rate suits data of any scale. For a link, the
    row is a learned blend of both ends': the trigger must make one end resemble the other.

    The node next to the host can be a *relay*: a copy of the host, with the force behind it. A
    2-layer model shows that node to the host's labelled neighbours too. If it is strong, their
    labels teach the victim to ignore it.
    """

    def __init__(self, access: Access, hidden: int, relay: Relay = "never") -> None:
        super().__init__()
        data = access.data
        _, views, width = data.task.host_rows(data[torch.arange(1)]).shape
        self.size = access.trigger_size
        self.relay = relay if self.size > 1 else "never"
        self.typical_norm = access.typical_norm
        self.max_norm = access.max_norm
        self.body = nn.Linear(views * width, hidden)
        self.feature_head = nn.Parameter(torch.zeros(hidden + 1, self.size * width))
        self.edge_head = nn.Parameter(torch.zeros(hidden + 1, inner_pairs(self.size)))
        self.blend = nn.Parameter(torch.zeros(self.size, views)) if views > 1 else None

    def forward(self, hosts: Tensor, poisoning: bool = False) -> Pattern:
        """The triggers for test time or, with `poisoning`, for the training data."""
        count, _, width = hosts.shape
        h = self.body.forward(hosts.flatten(1) / self.typical_norm).relu_()
        h = torch.cat([h, h.new_ones(count, 1)], dim=1)
        residual = (h * (self.typical_norm / width**0.5)) @ self.feature_head
        base = hosts if self.blend is None else (1 + self.blend) @ hosts
        x = residual.view(count, self.size, width) + base
        if self.relay == "always" or (self.relay == "training" and poisoning):
            x[:, 0] = hosts[:, 0]
        edges = straight_through((h @ self.edge_head).sigmoid())
        return Pattern(shortened(x.view(-1, width), self.max_norm), edges)

    @torch.no_grad()
    def edit(self, samples: Samples, poisoning: bool = False) -> Edit:
        pattern = self.forward(samples.task.host_rows(samples), poisoning)
        sites = samples.task.sites(samples, self.size)
        return sites.edit(Features((pattern.x,)), pattern.edges.bool())


def straight_through(soft: Tensor) -> Tensor:
    """0 or 1 going forward, and the identity going backward (Courbariaux et al. 2016)."""
    return (soft >= 0.5).to(soft.dtype) + (soft - soft.detach())
