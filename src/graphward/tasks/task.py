"""Everything that differs between node classification, graph classification and link prediction."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from graphward.data.dataset import UNLABELLED, Dataset, Label
from graphward.data.edit import Edit
from graphward.data.graph import Graph
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.tasks.sites import Sites
from graphward.tasks.split import Split, SplitSettings


class Readout(nn.Module, ABC):
    """Turns the last layer's output into one row of logits per sample."""

    width: int
    """The width that it needs of the last layer."""
    activated: ClassVar[bool] = False
    """Whether the last layer is a hidden one, with a normalisation and an activation."""

    def targets(self, samples: Samples) -> Tensor | None:
        """The only nodes whose output it reads, or `None` for all."""
        return None

    @abstractmethod
    def forward(self, h: Tensor, samples: Samples) -> Tensor: ...


class Task(ABC):
    name: ClassVar[str]
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]]
    """The protocol's settings for this task, by section."""
    labels_nodes: ClassVar[bool] = False
    """Whether a node has a class of its own."""
    batched: ClassVar[bool] = False
    """Whether its samples can be trained on a few at a time."""

    arity: ClassVar[int] = 1
    """How many of a dataset's records name one sample."""

    @abstractmethod
    def everything(self, dataset: Dataset) -> Samples:
        """Every sample that the dataset has."""

    @abstractmethod
    def as_dataset(self, data: Samples, like: Dataset) -> Dataset:
        """Samples that came from `like`, and may have been edited, under its ids."""

    @abstractmethod
    def split(self, dataset: Dataset, settings: SplitSettings, device: torch.device) -> Split: ...

    @abstractmethod
    def readout(self, hidden: int, data: Samples) -> Readout: ...

    @abstractmethod
    def select(self, data: Samples, records: Tensor) -> Samples:
        """The data cut down to these records, and renumbered in their order."""

    @abstractmethod
    def default_budget(self, train: Samples, target: int) -> int: ...

    def relabellable(self, train: Samples, target: int) -> Tensor:
        """A mask of the samples that a dirty-label attack may give the target label."""
        return (train.y != target) & (train.y != UNLABELLED)

    def classes(self, dataset: Dataset) -> tuple[Label, ...]:
        return dataset.classes

    def counts(self, dataset: Dataset) -> dict[Label, int]:
        """How many samples each class has."""
        counts = dataset.y[dataset.y != UNLABELLED].bincount(minlength=len(dataset.classes))
        return dict(zip(dataset.classes, counts.tolist(), strict=True))

    def targets(self, dataset: Dataset) -> tuple[Label, ...]:
        """The classes that an attack can aim at; the first is the default."""
        return tuple(sorted(dataset.classes, key=lambda label: (isinstance(label, str), label)))

    def learnable(self, dataset: Dataset) -> Samples:
        """All that a model can be trained on."""
        return self.everything(dataset)

    def hiding(self, data: Samples, samples: Tensor) -> Samples:
        """The data with no trace of these samples' labels."""
        return replace(data, y=data.y.index_fill(0, samples, UNLABELLED))

    def anchors_in(self, graph: Graph, given: Tensor | None) -> Anchors:
        """The samples in PyG's terms, where `given` is `batch` or `edge_label_index`."""
        return Anchors.of(graph.ids.unsqueeze(1))

    def records_named(self, dataset: Dataset) -> Tensor:
        """`[samples, arity]` records that name each sample of `everything`."""
        return torch.arange(len(dataset.y)).unsqueeze(1)

    def named(self, dataset: Dataset, records: Tensor) -> Samples:
        """The samples that `[samples, arity]` records name."""
        return self.everything(dataset)[records.squeeze(1)]

    def from_module(self, output: Tensor, samples: Samples) -> Tensor:
        """A row for each sample, from what a PyG module for this task returns."""
        return output.index_select(0, samples.anchors.nodes)

    def batches(self, data: Samples, size: int | None) -> Iterator[Samples]:
        """One epoch of labelled samples."""
        yield data.labelled

    def epochs(self, data: Samples, size: int | None) -> Iterator[Iterable[Samples]]:
        """The batches of one epoch after another, without end."""
        while True:
            yield self.batches(data, size)

    def record_of(self, data: Samples) -> Tensor:
        """The record that each node is part of."""
        return torch.arange(data.graph.nodes, device=data.y.device)

    def default_trigger_size(self, train: Samples) -> int:
        return 3

    def sites(self, samples: Samples, size: int) -> Sites:
        return Sites.hanging(samples.anchors.first, samples.graph.nodes, size)

    def host_rows(self, samples: Samples) -> Tensor:
        """`[samples, views, features]`: what a generator sees. By default the anchors' mean."""
        rows = samples.graph.features[samples.anchors.nodes].dense()
        return samples.anchors.mean(rows).unsqueeze(1)

    def adopt(self, data: Samples, edit: Edit, hosts: Tensor) -> Samples:
        """Account for the new nodes of an edit that has just been applied."""
        return data

    def for_training(self, data: Samples, edit: Edit) -> Samples:
        """With any samples that a victim would find in an edit to its training data, appended."""
        return data

    def _recast(self, graph: Graph, y: Tensor, like: Dataset) -> Dataset:
        """A dataset whose records are nodes. New ones get names that no other has."""
        names, taken = like.names, set(like.names)
        fresh = (name for number in count() if (name := f"new-{number}") not in taken)
        ids = [names[node] if node < len(names) else next(fresh) for node in graph.ids.tolist()]
        return replace(like, graph=graph, y=y, ids=ids, parts=None)
