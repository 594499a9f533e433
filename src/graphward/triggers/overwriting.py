"""Triggers that add nothing to the graph, and overwrite some features of the host itself."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from graphward.data.edit import Edit
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.triggers.trigger import Trigger, shortened


class Overwriting(Trigger):
    """A row that ends up longer than `max_norm` is scaled down as a whole."""

    def __init__(self, max_norm: float) -> None:
        super().__init__()
        self.max_norm = max_norm

    def arguments(self) -> dict[str, Any]:
        return {"max_norm": None if self.max_norm == torch.inf else self.max_norm}

    @staticmethod
    def saved_limit(arguments: Mapping[str, Any]) -> float:
        limit = arguments["max_norm"]
        if limit is not None and not limit > 0:
            raise TypeError("max_norm must be positive")
        return limit or torch.inf

    @abstractmethod
    def overwritten(self, rows: Tensor, samples: Samples) -> Tensor:
        """The samples' own `rows`, with the trigger in them."""

    @torch.no_grad()
    def edit(self, samples: Samples) -> Edit:
        hosts = samples.anchors.first
        rows = self.overwritten(samples.graph.features[hosts].dense(), samples)
        no_edges = hosts.new_empty(2, 0)
        features = Features.of(shortened(rows, self.max_norm))
        return Edit(hosts.unsqueeze(1), features, no_edges, no_edges)


class FixedFeatures(Overwriting):
    """The same values in the same columns of every host."""

    def __init__(self, row: Tensor, written: Tensor, max_norm: float) -> None:
        """`written` is a mask of the entries of `row` that make up the trigger."""
        super().__init__(max_norm)
        self.row = torch.nn.Buffer(row)
        self.written = torch.nn.Buffer(written)

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"width": len(self.row)}

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> Trigger:
        row = torch.empty(arguments["width"])
        return cls(row, row.bool(), cls.saved_limit(arguments))

    def overwritten(self, rows: Tensor, samples: Samples) -> Tensor:
        return torch.where(self.written, self.row, rows)
