"""Triggers: what an attack leaves behind to be put on samples at test time."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from graphward.data.edit import Edit
from graphward.ops.features import Features
from graphward.tasks.samples import Samples

ROUNDING_ROOM = 1 - 1e-6


class Trigger(nn.Module, ABC):
    @abstractmethod
    def edit(self, samples: Samples) -> Edit:
        """The edit that puts one trigger on each sample."""


class FixedTrigger(Trigger):
    """The same nodes and edges on every sample."""

    x: Tensor
    edges: Tensor

    def __init__(self, x: Tensor, edges: Tensor) -> None:
        """`x` has a row for each trigger node, and `edges` is a mask over `Sites.inner`."""
        super().__init__()
        self.register_buffer("x", x)
        self.register_buffer("edges", edges)

    def edit(self, samples: Samples) -> Edit:
        size = len(self.x)
        rows = Features((self.x,), torch.arange(size, device=self.x.device).repeat(len(samples)))
        return samples.task.sites(samples, size).edit(rows, self.edges.expand(len(samples), -1))


def shortened(x: Tensor, limit: float) -> Tensor:
    """Scale down the rows that are longer than `limit`."""
    if limit == torch.inf:
        return x
    lengths: Tensor = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return x / (lengths / (limit * ROUNDING_ROOM)).clamp_min(1)
