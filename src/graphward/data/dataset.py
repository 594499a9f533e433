"""A loaded dataset, before any task has split it."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from graphward.catalogue import Entry
from graphward.data.graph import Graph

UNLABELLED = -1
Label = int | str


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    graph: Graph
    y: Tensor
    """Each node's position in `classes`, or `UNLABELLED`."""
    classes: tuple[Label, ...]
    """The user's own labels, sorted."""
    edge_rows: int
    """How many edges the source listed, with repeats and self loops."""
    columns: dict[str, Any] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, x: Tensor, edge_index: Tensor, labels: Tensor) -> Dataset:
        """From integer labels, which need not be consecutive; -1 means unlabelled."""
        classes = labels[labels != UNLABELLED].unique()
        y = torch.where(labels == UNLABELLED, UNLABELLED, torch.searchsorted(classes, labels))
        return cls(name, Graph.of(x, edge_index), y, tuple(classes.tolist()), edge_index.shape[1])

    @cached_property
    def digest(self) -> str:
        """Equal for equal data, wherever it came from."""
        digest = hashlib.sha256()
        for tensor in (*self.graph.features.tensors(), self.graph.edge_index, self.y):
            digest.update(repr(tensor.shape).encode())
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()

    @property
    def tasks(self) -> tuple[str, ...]:
        return ("node",)


class Source(Entry):
    """A dataset with a name."""

    tasks = ("node",)

    @abstractmethod
    def load(self, task: str) -> Dataset: ...
