"""Inductive node classification: test nodes and their edges are hidden during training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Dataset
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split, SplitSettings
from graphward.tasks.task import Readout, Task

BUDGET_SHARE = 0.4
BUDGET_LIMIT = 100


class NodeReadout(Readout):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.width = classes

    def targets(self, samples: Samples) -> Tensor:
        return samples.anchors.nodes

    def forward(self, h: Tensor, samples: Samples) -> Tensor:
        return h


class NodeTask(Task):
    name = "node"
    labels_nodes = True
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "split": {"train": 0.25, "validation": 0.1, "test": 0.5},
    }

    def everything(self, dataset: Dataset) -> Samples:
        every_node = self.anchors_in(dataset.graph, None)
        return Samples(self, dataset.graph, every_node, dataset.y, len(dataset.classes))

    def split(self, dataset: Dataset, settings: SplitSettings, device: torch.device) -> Split:
        whole = self.everything(dataset).to(device)
        known = (whole.y != UNLABELLED).nonzero().squeeze(1)
        given = None if dataset.parts is None else dataset.parts.to(device)[known]
        train, validation, trusted, test = (known[p] for p in settings.draw(whole.y[known], given))
        visible = whole.without(test)
        position = whole.graph.renumbering(visible.graph.ids)
        y = torch.full_like(visible.y, UNLABELLED).index_copy(0, position[train], whole.y[train])
        return Split(
            train=replace(visible, y=y),
            reserved=position[torch.cat([validation, trusted])],
            validation=visible[position[validation]],
            trusted=visible[position[trusted]],
            test=whole[test[::2]],
            probes=whole[test[1::2]],
        )

    def readout(self, hidden: int, data: Samples) -> Readout:
        return NodeReadout(data.classes)

    def select(self, data: Samples, records: Tensor) -> Samples:
        y = self._node_labels(data)
        every_node = Anchors.of(torch.arange(len(records), device=y.device).unsqueeze(1))
        return Samples(self, data.graph.subgraph(records), every_node, y[records], data.classes)

    def as_dataset(self, data: Samples, like: Dataset) -> Dataset:
        return self._recast(data.graph, self._node_labels(data), like)

    def default_budget(self, train: Samples, target: int) -> int:
        return max(1, min(BUDGET_LIMIT, round(BUDGET_SHARE * int((train.y == target).sum()))))

    def relabellable(self, train: Samples, target: int) -> Tensor:
        return train.y == UNLABELLED

    def _node_labels(self, data: Samples) -> Tensor:
        return data.y.new_full((data.graph.nodes,), UNLABELLED).put_(data.anchors.nodes, data.y)
