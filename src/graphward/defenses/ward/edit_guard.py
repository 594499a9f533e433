"""Ward's guard for collections of graphs: it undoes what looks like tampering."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from graphward.defenses.defense import Guard
from graphward.defenses.ward.inspector import Inspector, View
from graphward.ops.features import Features
from graphward.tasks.samples import Samples


class EditGuard(Guard):
    """Deletes the edges, and blanks the rows, that are more likely planted than real."""

    blank: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inspector = Inspector(width).requires_grad_(False)
        self.blank = nn.Buffer(torch.zeros(1, width))

    def arguments(self) -> dict[str, Any]:
        return {"width": self.blank.shape[1]}

    def forward(self, samples: Samples) -> Samples:
        odds = self.inspector.forward(View.of(graph := samples.graph))
        if len(rows := (odds.nodes > 0).nonzero().squeeze(1)):
            blanks = Features((self.blank,), torch.zeros_like(rows))
            graph = replace(graph, features=graph.features.written(rows, blanks))
        return samples.on(graph.only(odds.pairs <= 0))

    def flagged(self, samples: Samples) -> Tensor:
        return self.inspector.forward(View.of(samples.graph)).per_graph(samples) > 0
