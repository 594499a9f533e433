"""What is taken out of a dataset, and what is left."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Dataset
from graphward.errors import InputError

Mask = NDArray[np.bool_]
LEFT_OUT = "%s: left out of the cleaned data, since it cannot be matched to the records that stay."


@dataclass(frozen=True)
class Removal:
    """Two masks over a dataset's records: its nodes, or the graphs of a collection."""

    dropped: Tensor
    """Left out, with their edges."""
    unlabelled: Tensor
    """Nodes that stay, without their labels."""

    @property
    def kept(self) -> Mask:
        return ~self.dropped.numpy(force=True)

    def cleared(self, dataset: Dataset) -> Mask:
        """The records that stay, and have a label to lose."""
        labelled = (dataset.y != UNLABELLED).numpy(force=True)
        return np.asarray(self.unlabelled.numpy(force=True) & self.kept & labelled)

    def check(self, dataset: Dataset) -> None:
        for mask in (self.dropped, self.unlabelled):
            if mask.dtype != torch.bool or mask.shape != dataset.y.shape:
                raise ValueError(f"A removal needs a bool for each of {len(dataset.y)} records.")
        if dataset.sizes is not None and self.unlabelled.any():
            raise ValueError("A graph in a collection cannot lose only its label.")
        if self.dropped.all():
            raise InputError(f"{dataset.name}: every record would be removed, so nothing is left.")


def cleaned(dataset: Dataset, removal: Removal) -> Dataset:
    """The rest keep their ids, their features as encoded, and the numbering of the classes."""
    removal.check(dataset)
    kept, sizes, parts = ~removal.dropped.to(dataset.y.device), dataset.sizes, dataset.parts
    nodes = (kept if sizes is None else kept.repeat_interleave(sizes)).nonzero().flatten()
    graph = dataset.graph.subgraph(nodes)
    return replace(
        dataset,
        graph=replace(graph, ids=torch.arange(len(nodes), device=nodes.device)),
        y=dataset.y.masked_fill(removal.unlabelled.to(kept.device), UNLABELLED)[kept],
        edge_rows=len(graph.edges) // (1 if dataset.directed else 2),
        loops=0,
        sizes=None if sizes is None else sizes[kept],
        ids=list(compress(dataset.names, removal.kept)),
        parts=None if parts is None else parts[kept],
    )


def names_of(dataset: Dataset, mask: Mask) -> list[str]:
    return list(map(str, compress(dataset.names, mask)))


def renumbering(kept: Mask) -> NDArray[Any]:
    """The new number, from 0, of each that is kept."""
    return np.cumsum(kept) - 1


def check_unchanged(path: str | Path, same: bool) -> None:
    if not same:
        raise InputError(f"{path}: has changed since it was read. Run the command again.")
