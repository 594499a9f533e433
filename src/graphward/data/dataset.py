"""A loaded dataset, before any task has split it."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from graphward.catalogue import Entry
from graphward.data.graph import Graph
from graphward.ops.features import Features

UNLABELLED = -1
Label = int | str


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    graph: Graph
    y: Tensor
    """Each node's, or in a collection each graph's, position in `classes`, or `UNLABELLED`."""
    classes: tuple[Label, ...]
    """The user's own labels, sorted."""
    edge_rows: int
    """How many edges the source listed, with repeats and self loops."""
    sizes: Tensor | None = None
    """In a collection, how many nodes each graph has. `graph` holds them one after another."""
    columns: dict[str, Any] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        x: Tensor | Features,
        edge_index: Tensor,
        labels: Tensor,
        sizes: Tensor | None = None,
    ) -> Dataset:
        """From integer labels, which need not be consecutive; -1 means unlabelled."""
        classes = labels[labels != UNLABELLED].unique()
        y = torch.where(labels == UNLABELLED, UNLABELLED, torch.searchsorted(classes, labels))
        graph = Graph.of(x, edge_index)
        return cls(name, graph, y, tuple(classes.tolist()), edge_index.shape[1], sizes)

    @cached_property
    def digest(self) -> str:
        """Equal for equal data, wherever it came from."""
        digest = hashlib.sha256()
        sizes = [] if self.sizes is None else [self.sizes]
        for tensor in (*self.graph.features.tensors(), self.graph.edge_index, self.y, *sizes):
            digest.update(repr(tensor.shape).encode())
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()

    @property
    def tasks(self) -> tuple[str, ...]:
        if self.sizes is not None:
            return ("graph",)
        return ("node", "link") if self.classes else ("link",)


class Source(Entry):
    """A dataset with a name."""

    tasks: ClassVar[tuple[str, ...]] = ("node", "link")

    @abstractmethod
    def load(self, task: str) -> Dataset: ...
