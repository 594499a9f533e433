"""Everything that differs between node classification, graph classification and link prediction."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from graphward.data.dataset import UNLABELLED, Dataset, Label
from graphward.data.edit import Edit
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

    @abstractmethod
    def split(self, dataset: Dataset, settings: SplitSettings, device: torch.device) -> Split: ...

    @abstractmethod
    def readout(self, hidden: int, data: Samples) -> Readout: ...

    @abstractmethod
    def select(self, data: Samples, records: Tensor) -> Samples:
        """The data cut down to these records, and renumbered in their order."""

    @abstractmethod
    def default_budget(self, train: Samples, target: int) -> int: ...

    @abstractmethod
    def relabellable(self, train: Samples, target: int) -> Tensor:
        """A mask of the samples that a dirty-label attack may give the target label."""

    def classes(self, dataset: Dataset) -> tuple[Label, ...]:
        return dataset.classes

    def counts(self, dataset: Dataset) -> dict[Label, int]:
        """How many samples each class has."""
        known = dataset.y[dataset.y != UNLABELLED]
        return dict(zip(dataset.classes, known.bincount().tolist(), strict=True))

    def targets(self, dataset: Dataset) -> tuple[Label, ...]:
        """The classes that an attack can aim at; the first is the default."""
        return self.classes(dataset)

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
