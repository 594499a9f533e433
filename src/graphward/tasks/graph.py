"""Graph classification: a sample's anchors are all the nodes of one graph."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import cycle
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from graphward.data.dataset import UNLABELLED, Dataset
from graphward.data.edit import Edit
from graphward.data.graph import Graph
from graphward.ops.hashing import scattered
from graphward.ops.ragged import offsets
from graphward.ops.sparse import Layout
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.tasks.sites import Sites
from graphward.tasks.split import Split, SplitSettings
from graphward.tasks.task import Readout, Task

BUDGET_SHARE = 0.05
TRIGGER_SHARE = 0.15
MIN_TRIGGER_SIZE = 4
PACKINGS = 4
"""How many ways the graphs are dealt into batches. Later epochs reuse them, in another order."""


class SumReadout(Readout):
    """A linear map of the sum over nodes, in units of a graph of average size."""

    activated = True

    def __init__(self, hidden: int, data: Samples) -> None:
        super().__init__()
        self.width = hidden
        self.head = nn.Linear(hidden, data.classes)
        self.scale = nn.Buffer(data.anchors.sizes.float().mean().reciprocal())

    def forward(self, h: Tensor, samples: Samples) -> Tensor:
        return self.head.forward(samples.anchors.pool(h) * self.scale)


class GraphTask(Task):
    name = "graph"
    batched = True
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "split": {"trusted": 0.05, "test": 0.35},
        "model": {"layers": 4, "hidden": 64, "batch_norm": True, "dropout": 0},
        "train": {
            "epochs": 100,
            "batch_size": 128,
            "learning_rate": 0.005,
            "weight_decay": 0.005,
            "schedule": "cosine",
        },
    }

    def everything(self, dataset: Dataset) -> Samples:
        assert dataset.sizes is not None
        graphs = Anchors.runs(dataset.sizes)
        return Samples(self, dataset.graph, graphs, dataset.y, len(dataset.classes))

    def anchors_in(self, graph: Graph, given: Tensor | None) -> Anchors:
        batch = torch.zeros_like(graph.ids) if given is None else given
        return Anchors(batch.argsort(stable=True), offsets(batch.bincount()))

    def split(self, dataset: Dataset, settings: SplitSettings, device: torch.device) -> Split:
        whole = self.everything(dataset).to(device).labelled
        given = None if dataset.parts is None else dataset.parts[dataset.y != UNLABELLED].to(device)
        parts = settings.draw(whole.y, given)
        train, validation, trusted, test = (self.select(whole, part) for part in parts)
        return Split(train, train.y[:0], validation, trusted, test, probes=test)

    def readout(self, hidden: int, data: Samples) -> Readout:
        return SumReadout(hidden, data)

    def select(self, data: Samples, records: Tensor) -> Samples:
        anchors = data.anchors[records]
        graph = data.graph.subgraph(anchors.nodes)
        return Samples(self, graph, Anchors.runs(anchors.sizes), data.y[records], data.classes)

    def batches(self, data: Samples, size: int | None) -> Iterator[Samples]:
        """Batches of nearly equal size, so that none is too small for its statistics."""
        data = data.labelled
        count = -(-len(data) // (size or len(data)))
        for graphs in torch.randperm(len(data), device=data.y.device).tensor_split(count):
            yield self.select(data, graphs)

    def epochs(self, data: Samples, size: int | None) -> Iterator[Iterable[Samples]]:
        for packed in cycle(list(self.batches(data, size)) for _ in range(PACKINGS)):
            yield [packed[i] for i in torch.randperm(len(packed)).tolist()]

    def record_of(self, data: Samples) -> Tensor:
        anchors = data.anchors
        return anchors.nodes.new_full((data.graph.nodes,), -1).put_(anchors.nodes, anchors.owner)

    def as_dataset(self, data: Samples, like: Dataset) -> Dataset:
        graphs = self.select(data, torch.arange(len(data), device=data.y.device))
        source = self.everything(like)
        records = self.record_of(source)[graphs.graph.ids[graphs.anchors.first].cpu()].tolist()
        ids = [like.names[record] for record in records]
        sizes = graphs.anchors.sizes
        return replace(like, graph=graphs.graph, y=graphs.y, sizes=sizes, ids=ids, parts=None)

    def from_module(self, output: Tensor, samples: Samples) -> Tensor:
        return output

    def default_budget(self, train: Samples, target: int) -> int:
        return max(1, round(BUDGET_SHARE * len(train)))

    def default_trigger_size(self, train: Samples) -> int:
        return max(MIN_TRIGGER_SIZE, round(TRIGGER_SHARE * train.graph.nodes / len(train)))

    def sites(self, samples: Samples, size: int) -> Sites:
        """Nodes at random, but the same ones whatever else is in the batch."""
        graph, anchors = samples.graph, samples.anchors
        return Sites.replacing(anchors, scattered(graph.ids[anchors.nodes]), graph.nodes, size)

    def adopt(self, data: Samples, edit: Edit, hosts: Tensor) -> Samples:
        anchors = data.anchors
        new = ~torch.isin(edit.members, anchors.nodes)
        owner = torch.cat([anchors.owner, hosts.unsqueeze(1).expand_as(new)[new]])
        nodes = torch.cat([anchors.nodes, edit.members[new]])
        grown, _ = Layout.sort(owner, nodes, len(anchors), data.graph.nodes)
        return replace(data, anchors=Anchors(grown.col, grown.ptr))
