"""Triggers: what an attack leaves behind to be put on samples at test time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphward.data.edit import Edit
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.tasks.sites import Sites, inner_pairs

ROUNDING_ROOM = 1 - 1e-6


class Losses(NamedTuple):
    """A learned trigger's loss before and after its training, both on the final surrogate."""

    untrained: float
    trained: float


class Trigger(nn.Module, ABC):
    @abstractmethod
    def edit(self, samples: Samples) -> Edit:
        """The edit that puts one trigger on each sample."""

    def arguments(self) -> dict[str, Any]:
        """What `blank` needs, as plain data."""
        return {}

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> Trigger:
        """One of the same shape, to load saved weights into."""
        raise NotImplementedError


class FixedTrigger(Trigger):
    """The same nodes and edges on every sample."""

    x: Tensor | None
    edges: Tensor

    def __init__(self, x: Tensor | None, edges: Tensor) -> None:
        """`edges` is a mask over `Sites.inner`, and `x` has a row for each trigger node.

        Without `x`, real nodes keep their features, and new ones copy a node of their host.
        """
        super().__init__()
        self.size = (1 + math.isqrt(1 + 8 * len(edges))) // 2
        self.register_buffer("x", x)
        self.register_buffer("edges", edges)

    def arguments(self) -> dict[str, Any]:
        return {"size": self.size, "width": None if self.x is None else self.x.shape[1]}

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> FixedTrigger:
        size, width = arguments["size"], arguments["width"]
        x = None if width is None else torch.empty(size, width)
        return FixedTrigger(x, torch.empty(inner_pairs(size), dtype=torch.bool))

    def sites(self, samples: Samples) -> Sites:
        return samples.task.sites(samples, self.size)

    def edit(self, samples: Samples) -> Edit:
        sites = self.sites(samples)
        if self.x is None:
            rows = samples.graph.features[sites.origins.flatten()]
        else:
            order = torch.arange(self.size, device=self.x.device).repeat(len(samples))
            rows = Features((self.x,), order)
        return sites.edit(rows, self.edges.expand(len(samples), -1))


def random_pattern(size: int, density: float) -> Tensor:
    """An Erdős–Rényi graph, as a mask over `Sites.inner`."""
    return torch.rand(inner_pairs(size)) < density


def shortened(x: Tensor, limit: float) -> Tensor:
    """Scale down the rows that are longer than `limit`."""
    if limit == torch.inf:
        return x
    lengths: Tensor = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return x / (lengths / (limit * ROUNDING_ROOM)).clamp_min(1)
