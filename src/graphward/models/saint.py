"""GraphSAINT: each step trains on the subgraph among some drawn nodes, corrected for their odds."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from graphward.errors import InputError
from graphward.models.sampled import Draw, SampledGCN, Sampler, whole_adjacency
from graphward.ops.edges import Edges
from graphward.ops.sampling import column_squares, drawn, induced, places, walked
from graphward.ops.sparse import Layout, Sparse
from graphward.tasks.samples import Samples


class SAINT(SampledGCN):
    paper = "Zeng et al., GraphSAINT, ICLR 2020"
    fidelity = (
        "The paper's sampler and both its normalisations, around a GCN; PyG's node and edge"
        " samplers have other odds. Each step trains on one of the subgraphs that were counted, so"
        " no count is 0 and none needs a cap. One without a labelled node is skipped."
    )

    share: float = Field(0.2, gt=0, le=1)
    """Nodes drawn for a subgraph, with repeats, as a share of all."""
    subgraphs: PositiveInt = 500
    """Subgraphs drawn and counted before training (N in the paper)."""
    steps: PositiveInt = 5
    """Subgraphs in each epoch."""

    @abstractmethod
    def visits(self, adjacency: Sparse, neighbours: Layout) -> Tensor:
        """`[subgraphs, draws]` nodes, given `Â` and the edges that are present."""

    def sampler(self) -> Sampler:
        return SubgraphSampler(self)

    def _walks(self, neighbours: Layout, odds: Tensor, steps: int) -> Tensor:
        roots = math.ceil(self.share * len(odds) / (steps + 1))
        paths = walked(neighbours, drawn(odds, self.subgraphs * roots), steps)
        return paths.T.reshape(self.subgraphs, -1)


class SAINTNode(SAINT):
    """A GCN trained on subgraphs among nodes drawn with odds `‖Â[:, v]‖²`."""

    name = "saint-n"

    def visits(self, adjacency: Sparse, neighbours: Layout) -> Tensor:
        return self._walks(neighbours, column_squares(adjacency), 0)


class SAINTEdge(SAINT):
    """A GCN trained on subgraphs among the ends of edges drawn with odds `1/deg u + 1/deg v`."""

    name = "saint-e"

    def visits(self, adjacency: Sparse, neighbours: Layout) -> Tensor:
        # One step from any node that has an edge crosses each edge with just those odds.
        joined = neighbours.ptr.diff() > 0
        return self._walks(neighbours, joined | ~joined.any(), 1)


class SAINTWalk(SAINT):
    """A GCN trained on subgraphs among the nodes of random walks."""

    name = "saint-w"

    walk: PositiveInt = 2
    """Steps of each walk, from a uniformly drawn root."""

    def visits(self, adjacency: Sparse, neighbours: Layout) -> Tensor:
        return self._walks(neighbours, adjacency.values.new_ones(len(adjacency)), self.walk)


@dataclass(frozen=True)
class Census:
    """The subgraphs of one graph, and how often its nodes and edges appear in them."""

    edges: Edges
    subgraphs: list[Tensor]
    node_counts: Tensor
    corrections: Tensor
    """`C_v / C_uv` for each entry of `Â`."""

    @classmethod
    def of(cls, batch: Samples, settings: SAINT) -> Self:
        graph, adjacency = batch.graph, whole_adjacency(batch)
        present = graph if graph.weight is None else graph.keeping(graph.weight != 0)
        subgraphs = [row.unique() for row in settings.visits(adjacency, present.edges.incoming)]
        counts = torch.zeros_like(adjacency.values)
        for nodes in subgraphs:
            counts[induced(adjacency.layout, nodes)[1]] += 1
        node_counts = counts[graph.edges.routes.is_loop]
        corrections = node_counts[adjacency.layout.row] / counts.clamp_min(1)
        return cls(graph.edges, subgraphs, node_counts, corrections)


@dataclass
class SubgraphSampler(Sampler):
    settings: SAINT
    census: Census | None = None

    def steps(self, batch: Samples) -> int:
        return self.settings.steps

    def draw(self, batch: Samples) -> Draw:
        if self.census is None or self.census.edges is not batch.graph.edges:
            self.census = Census.of(batch, self.settings)
        census, whole = self.census, whole_adjacency(batch)
        nodes, samples, rows = self._with_labels(census, batch)
        layout, entries = induced(whole.layout, nodes)
        inner = Sparse(layout, whole.values[entries] * census.corrections[entries])
        weight = len(census.subgraphs) / census.node_counts[nodes[rows]]
        adjacencies = [inner] * (self.settings.layers - 1) + [inner[rows]]
        return Draw(nodes, adjacencies, samples, weight * (len(samples) / len(batch)))

    def _with_labels(self, census: Census, batch: Samples) -> tuple[Tensor, Tensor, Tensor]:
        """A random subgraph's nodes, the samples among them, and their positions."""
        for number in torch.randperm(len(census.subgraphs)).tolist():
            nodes = census.subgraphs[number]
            rows = places(nodes, batch.graph.nodes)[batch.anchors.nodes]
            if len(samples := (rows >= 0).nonzero().squeeze(1)):
                return nodes, samples, rows[samples]
        raise InputError(
            f'Model "{self.settings.name}" drew no subgraph with a labelled node. Raise its share'
            " or its subgraphs, or label more nodes."
        )
