"""A GCN that is trained on random parts of its graph, and predicts on the whole."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import zip_longest
from typing import ClassVar, NamedTuple, cast

from torch import Tensor

from graphward.data.graph import Graph
from graphward.models.gcn import GCN, GCNLayer
from graphward.models.model import Estimate
from graphward.models.network import Network
from graphward.ops.features import Features
from graphward.ops.sparse import Sparse
from graphward.tasks.samples import Samples

FRESH_ENTRY_COST = 25
"""In dense values. A draw's sparse rows are gathered and transposed for one product only."""


class Draw(NamedTuple):
    nodes: Tensor
    """The nodes whose features the first layer reads."""
    adjacencies: list[Sparse]
    """For each layer, an estimate of `Â`, with a column for each row of the one before."""
    samples: Tensor
    """The sample of each row of the last."""
    weight: Tensor | None = None
    """Of each of those samples, in the mean loss."""


class Sampler(ABC):
    @abstractmethod
    def steps(self, batch: Samples) -> int:
        """How many draws make an epoch."""

    @abstractmethod
    def draw(self, batch: Samples) -> Draw: ...


class SampledGCN(GCN):
    tasks: ClassVar[tuple[str, ...]] = ("node",)

    @property
    def sampled(self) -> bool:
        return True

    @abstractmethod
    def sampler(self) -> Sampler: ...

    def build(self, data: Samples) -> Network:
        return SampledNetwork(self, data)


class SampledNetwork(Network):
    def __init__(self, settings: SampledGCN, data: Samples) -> None:
        super().__init__(settings, data)
        self.sampler = settings.sampler()

    def steps(self, batch: Samples) -> int:
        return self.sampler.steps(batch) if self.training else 1

    def estimate(self, batch: Samples) -> Estimate:
        if not self.training:
            return super().estimate(batch)
        draw = self.sampler.draw(batch)
        h = self.project(_rows(batch.graph, draw.nodes))
        layers = cast(Iterable[GCNLayer], self.layers)
        for layer, adjacency, finish in zip_longest(layers, draw.adjacencies, self.finishes):
            h = adjacency @ (h if layer is self.first else h @ layer.weight) + layer.bias
            # Given counts, batch normalisation accepts a draw of a single node too.
            h = h if finish is None else finish(h, h.new_ones(len(h)))
        return Estimate(h, batch.y[draw.samples], draw.weight)


def _rows(graph: Graph, nodes: Tensor) -> Features:
    features = graph.features
    stored = sum((p.values if isinstance(p, Sparse) else p).numel() for p in features.parts)
    if stored * FRESH_ENTRY_COST < len(features) * features.width:
        return features[nodes]
    return Features((graph.x.index_select(0, nodes),))


def whole_adjacency(batch: Samples) -> Sparse:
    """`Â = D^-½ (A + I) D^-½`."""
    return batch.graph.blocks(1)[0].normalised
