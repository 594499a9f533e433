"""A trigger that adapts to its host: Equation 5 of the Ba-Logic paper."""

import torch
from torch import Tensor, nn

from graphward.data.edit import Edit
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.tasks.sites import inner_pairs
from graphward.triggers.learned import LearnedTrigger, Pattern, Shape, straight_through
from graphward.triggers.trigger import shortened

BLOCK = 1 << 19
"""Feature values that stay in a core's cache while they are made."""


class Generator(LearnedTrigger):
    """An MLP with one head for features and one for discrete edges.

    Features are the host's row plus a residual, cut to the norm limit. Inputs and residuals are in
    units of a typical row, so that one learning rate suits data of any scale. For a link, the
    row is a learned blend of both ends': the trigger must make one end resemble the other.

    The node next to the host can be a *relay*: a copy of the host, with the force behind it. A
    2-layer model shows that node to the host's labelled neighbours too. If it is strong, their
    labels teach the victim to ignore it.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.body = nn.Linear(shape.views * shape.width, shape.hidden)
        self.feature_head = nn.Parameter(torch.zeros(shape.hidden + 1, shape.size * shape.width))
        self.edge_head = nn.Parameter(torch.zeros(shape.hidden + 1, inner_pairs(shape.size)))
        self.blend = nn.Parameter(torch.zeros(shape.size, shape.views)) if shape.views > 1 else None

    def forward(self, hosts: Tensor, poisoning: bool = False) -> Pattern:
        """The triggers for test time or, with `poisoning`, for the training data."""
        shape, count = self.shape, len(hosts)
        h = self.body.forward(hosts.flatten(1) / shape.typical_norm).relu_()
        h = torch.cat([h, h.new_ones(count, 1)], dim=1)
        residual = (h * (shape.typical_norm / shape.width**0.5)) @ self.feature_head
        x = self.rows(residual.view(count, shape.size, shape.width), hosts)
        if shape.relay == "always" or (shape.relay == "training" and poisoning):
            x[:, 0] = hosts[:, 0]
        edges = straight_through(self.soft_edges(h @ self.edge_head))
        return Pattern(shortened(x.view(-1, shape.width), shape.max_norm), edges)

    @torch.no_grad()
    def planted(self, hosts: Tensor, out: Tensor) -> Pattern:
        """The triggers for the training data, with their rows in `out`.

        Made all at once, many wide rows spend most of their time waiting for fresh memory.
        """
        size, edges = self.shape.size, []
        count = max(1, BLOCK // (size * self.shape.width))
        for block, rows in zip(hosts.split(count), out.split(count * size), strict=True):
            pattern = self.forward(block, poisoning=True)
            rows.copy_(pattern.x)
            edges.append(pattern.edges)
        return Pattern(out, torch.cat(edges))

    def rows(self, output: Tensor, hosts: Tensor) -> Tensor:
        return output + (hosts if self.blend is None else (1 + self.blend) @ hosts)

    def soft_edges(self, output: Tensor) -> Tensor:
        return output.sigmoid()

    @torch.no_grad()
    def edit(self, samples: Samples, poisoning: bool = False) -> Edit:
        pattern = self.forward(samples.task.host_rows(samples), poisoning)
        sites = samples.task.sites(samples, self.shape.size)
        return sites.edit(Features((pattern.x,)), pattern.edges.bool())


class PlainGenerator(Generator):
    """The generator of UGBA's code, whose heads' outputs are the trigger itself.

    So a trigger starts as noise without inner edges, and resembles its host only if a loss asks.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        bound = shape.hidden**-0.5
        nn.init.uniform_(self.feature_head, -bound, bound)

    def rows(self, output: Tensor, hosts: Tensor) -> Tensor:
        return output

    def soft_edges(self, output: Tensor) -> Tensor:
        return output
