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


def host_rows(samples: Samples) -> Tensor:
    """What a generator sees of each sample: the mean of its anchors' features."""
    return samples.anchors.mean(samples.graph.features[samples.anchors.nodes].dense())


class Generator(Trigger):
    """An MLP with one head for features and one for discrete edges.

    Features are the host's row plus a residual, cut to the norm limit. Inputs and residuals are in
    units of a typical row, so that one learning rate suits data of any scale.

    The node next to the host can be a *relay*: a copy of the host, with the force behind it. A
    2-layer model shows that node to the host's labelled neighbours too. If it is strong, their
    labels teach the victim to ignore it.
    """

    def __init__(self, access: Access, hidden: int, relay: Relay = "never") -> None:
        super().__init__()
        width = access.data.graph.features.width
        self.size = access.trigger_size
        self.relay = relay if self.size > 1 else "never"
        self.typical_norm = access.typical_norm
        self.max_norm = access.max_norm
        self.body = nn.Linear(width, hidden)
        self.feature_head = nn.Parameter(torch.zeros(hidden + 1, self.size * width))
        self.edge_head = nn.Parameter(torch.zeros(hidden + 1, inner_pairs(self.size)))

    def forward(self, hosts: Tensor, poisoning: bool = False) -> Pattern:
        """The triggers for test time or, with `poisoning`, for the training data."""
        count, width = hosts.shape
        h = self.body.forward(hosts / self.typical_norm).relu_()
        h = torch.cat([h, h.new_ones(count, 1)], dim=1)
        residual = (h * (self.typical_norm / width**0.5)) @ self.feature_head
        x = residual.view(count, self.size, width) + hosts.unsqueeze(1)
        if self.relay == "always" or (self.relay == "training" and poisoning):
            x[:, 0] = hosts
        edges = _straight_through((h @ self.edge_head).sigmoid())
        return Pattern(shortened(x.view(-1, width), self.max_norm), edges)

    @torch.no_grad()
    def edit(self, samples: Samples, poisoning: bool = False) -> Edit:
        pattern = self.forward(host_rows(samples), poisoning)
        sites = samples.task.sites(samples, self.size)
        return sites.edit(Features((pattern.x,)), pattern.edges.bool())


def _straight_through(soft: Tensor) -> Tensor:
    """0 or 1 going forward, and the identity going backward (Courbariaux et al. 2016)."""
    return (soft >= 0.5).to(soft.dtype) + (soft - soft.detach())
