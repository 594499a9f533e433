"""Link prediction: a sample is a pair of nodes, and held-out edges are in no graph."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Dataset, Label
from graphward.data.edit import Edit
from graphward.data.graph import Graph
from graphward.errors import InputError
from graphward.ops.edges import distinct_pairs, pair_keys
from graphward.ops.sparse import Layout
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split, SplitSettings
from graphward.tasks.task import Readout, Task

CLASSES = ("unlinked", "linked")
UNLINKED, LINKED = range(2)
BUDGET_SHARE = 0.01
GATHERED = 50_000
"""The rows of more pairs outgrow the cache, and are multiplied where they lie."""


class DotReadout(Readout):
    """Logits of `0` and `z_u · z_v`, so that the link's probability is the dot's sigmoid."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.width = hidden

    def forward(self, h: Tensor, samples: Samples) -> Tensor:
        return _dots(h, samples)


class LinkTask(Task):
    name = "link"
    arity = 2
    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "split": {"validation": 0.05, "test": 0.1},
    }

    def classes(self, dataset: Dataset) -> tuple[Label, ...]:
        return CLASSES

    def counts(self, dataset: Dataset) -> dict[Label, int]:
        nodes, linked = dataset.graph.nodes, dataset.graph.pairs.shape[1]
        return dict(zip(CLASSES, (nodes * (nodes - 1) // 2 - linked, linked), strict=True))

    def targets(self, dataset: Dataset) -> tuple[Label, ...]:
        return (CLASSES[LINKED],)

    def everything(self, dataset: Dataset) -> Samples:
        return self.named(dataset, self.records_named(dataset))

    def named(self, dataset: Dataset, records: Tensor) -> Samples:
        y = torch.full((len(records),), UNLABELLED)
        return Samples(self, dataset.graph, Anchors.of(records), y, len(CLASSES))

    def records_named(self, dataset: Dataset) -> Tensor:
        return dataset.graph.pairs.T

    def anchors_in(self, graph: Graph, given: Tensor | None) -> Anchors:
        return Anchors.of((graph.pairs if given is None else given).T)

    def learnable(self, dataset: Dataset) -> Samples:
        return self._balanced(dataset, dataset.graph)

    def hiding(self, data: Samples, samples: Tensor) -> Samples:
        graph = data.graph
        hidden = pair_keys(_pairs(data)[:, samples], graph.nodes)
        shown = graph.only(~torch.isin(pair_keys(graph.pairs, graph.nodes), hidden))
        return super().hiding(data, samples).on(shown)

    def split(self, dataset: Dataset, settings: SplitSettings, device: torch.device) -> Split:
        every = self._balanced(dataset, whole := dataset.graph.to(device))
        train, validation, trusted, test = settings.draw(y := every.y)
        every = every.on(whole.only(torch.isin(torch.arange(len(y) // 2), train)))
        probes = every[test[y[test] == UNLINKED]]
        return Split(every[train], y[:0], every[validation], every[trusted], every[test], probes)

    def readout(self, hidden: int, data: Samples) -> Readout:
        return DotReadout(hidden)

    def select(self, data: Samples, records: Tensor) -> Samples:
        pairs = data.graph.renumbering(records)[_pairs(data)].sort(dim=0).values
        order = pair_keys(pairs, len(records)).argsort(stable=True)
        order = order[pairs[0, order] >= 0]
        anchors = Anchors.of(pairs.T[order])
        return Samples(self, data.graph.subgraph(records), anchors, data.y[order], data.classes)

    def batches(self, data: Samples, size: int | None) -> Iterator[Samples]:
        """The linked pairs, and fresh unlinked ones: a fixed set would be learned by heart."""
        linked = _pairs(data)[:, data.y == LINKED]
        unlinked = _non_edges(data.graph, int((data.y == UNLINKED).sum()))
        y = F.pad(torch.ones_like(linked[0]), (0, unlinked.shape[1]))
        yield replace(data, anchors=Anchors.of(torch.cat([linked, unlinked], dim=1).T), y=y)

    def default_budget(self, train: Samples, target: int) -> int:
        return max(1, round(BUDGET_SHARE * int((train.y == LINKED).sum())))

    def as_dataset(self, data: Samples, like: Dataset) -> Dataset:
        y = data.graph.ids.new_full((data.graph.nodes,), UNLABELLED)
        return replace(self._recast(data.graph, y, like), classes=())

    def from_module(self, output: Tensor, samples: Samples) -> Tensor:
        return _dots(output, samples)

    def host_rows(self, samples: Samples) -> Tensor:
        return samples.graph.features[samples.anchors.nodes].dense().view(len(samples), 2, -1)

    def for_training(self, data: Samples, edit: Edit) -> Samples:
        """A victim cannot tell a trigger's edges from the rest, so it learns them as links too."""
        nodes = data.graph.nodes
        added, known = distinct_pairs(edit.added, nodes), _pairs(data)[:, data.y == LINKED]
        added = added[:, ~torch.isin(pair_keys(added, nodes), pair_keys(known, nodes))]
        anchors = Anchors.of(torch.cat([_pairs(data), added], dim=1).T)
        return replace(data, anchors=anchors, y=F.pad(data.y, (0, added.shape[1]), value=LINKED))

    def _balanced(self, dataset: Dataset, whole: Graph) -> Samples:
        """Each of the graph's pairs, and then as many unlinked ones."""
        counts = self.counts(dataset)
        if counts["unlinked"] < 2 * counts["linked"]:
            raise InputError(
                f"{dataset.name}: over a third of all pairs are linked, which leaves too few"
                " unlinked ones to learn from."
            )
        pairs = torch.cat([whole.pairs, _distinct_non_edges(whole, counts["linked"])], dim=1)
        # Triggers hang from a pair's first end, which should not be the one of lower number.
        pairs = torch.where(torch.rand(pairs.shape[1]) < 0.5, pairs, pairs.flip(0))
        y = (torch.arange(pairs.shape[1]) < counts["linked"]).long()
        return Samples(self, whole, Anchors.of(pairs.T), y, len(CLASSES))


def _pairs(samples: Samples) -> Tensor:
    return samples.anchors.nodes.view(-1, 2).T


def _dots(h: Tensor, samples: Samples) -> Tensor:
    one, other = _pairs(samples)
    if len(one) > GATHERED:
        layout, order = Layout.sort(one, other, len(h), len(h))
        dots = h.new_empty(len(order)).index_copy(0, order, layout.dots(h, h))
    else:
        dots = (h.index_select(0, one) * h.index_select(0, other)).sum(dim=1)
    return F.pad(dots.unsqueeze(1), (1, 0))


def _non_edges(graph: Graph, draws: int) -> Tensor:
    """Those of `draws` random pairs that have no edge."""
    pairs = torch.randint(graph.nodes, (2, draws), device=graph.ids.device)
    return pairs[:, (pairs[0] != pairs[1]) & ~graph.edges.joins(pairs)]


def _distinct_non_edges(graph: Graph, count: int) -> Tensor:
    pairs = graph.pairs[:, :0]
    while pairs.shape[1] < count:
        pairs = distinct_pairs(torch.cat([pairs, _non_edges(graph, count)], dim=1), graph.nodes)
    return pairs[:, torch.randperm(pairs.shape[1])[:count]]
