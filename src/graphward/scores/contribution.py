"""What each neighbour adds to a node's logit: the CAM of Appendix G of the Ba-Logic paper.

It is the derivative of the logit with respect to a multiplier on the last layer's message from
that neighbour; in a GCN, `Â_vu w_c·h_u`. Such a message reaches only one node, so one backward
pass through one layer gives every edge's value for a class.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from graphward.data.graph import Graph
from graphward.models.adapter import Adapter
from graphward.models.model import Model
from graphward.models.network import Network
from graphward.ops.block import Block
from graphward.ops.ragged import ranks
from graphward.tasks.samples import Samples

FLOOR = 1e-8


@dataclass(frozen=True)
class Neighbours:
    """The edges into those samples that have at least two. The rest have nothing to compare."""

    samples: Tensor
    sizes: Tensor
    """How many edges each of `samples` has."""
    edges: Tensor
    owner: Tensor
    """For each of `edges`, its place in `samples`."""

    @classmethod
    def of(cls, nodes: Samples) -> Self:
        edges, incoming = nodes.graph.edges, nodes.graph.edges.incoming
        sizes = incoming.ptr.diff()[nodes.anchors.nodes]
        samples = (sizes > 1).nonzero().squeeze(1)
        layout, entries = incoming.take(nodes.anchors.nodes[samples])
        return cls(samples, sizes[samples], edges.numbers(entries), layout.row)

    def shares(self, contributions: Tensor) -> Tensor:
        """q: each edge's part of its sample's total, from `[..., all edges]` contributions."""
        sizes = contributions.index_select(-1, self.edges).abs() + FLOOR
        return sizes / self._totals(sizes).index_select(-1, self.owner)

    def evenness(self, shares: Tensor) -> Tensor:
        """H: each sample's entropy, from 0 where one neighbour decides to 1 where all are equal."""
        return -self._totals(shares * shares.log()) / self.sizes.log()

    def leading(self, scores: Tensor) -> Tensor:
        """For each sample, its edge of the highest score."""
        return self.edges[ranks(scores, self.owner) == 0]

    def _totals(self, values: Tensor) -> Tensor:
        totals = values.new_zeros(*values.shape[:-1], len(self.samples))
        return totals.index_add(-1, self.owner, values)


class Traced(NamedTuple):
    logits: Tensor
    multipliers: Tensor
    """A 1 on each edge's message in the last layer."""

    def contributions(self, scores: Tensor, differentiable: bool = False) -> Tensor:
        """What each edge adds to the sample that it leads to, given one logit of each sample."""
        return torch.autograd.grad(
            scores.sum(), self.multipliers, retain_graph=True, create_graph=differentiable
        )[0]


def traceable(model: Model) -> bool:
    return model.maskable if isinstance(model, Adapter) else isinstance(model, Network)


def trace(model: Model, nodes: Samples) -> Traced:
    """A forward pass of a model that is `traceable`, in the mode that it is in."""
    graph = nodes.graph
    if isinstance(model, Adapter):
        return _trace_module(model, nodes)
    ones = _ones(graph)
    tapped = _Tapped(graph.features, graph.edges, graph.ids, plain=graph, multipliers=ones)
    return Traced(model.forward(nodes.on(tapped)), ones)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Tapped(Graph):
    """Unlike `Graph.weight`, these multipliers leave the degrees and the earlier layers alone."""

    plain: Graph
    multipliers: Tensor

    def blocks(self, depth: int, targets: Tensor | None = None) -> list[Block]:
        *earlier, last = self.plain.blocks(depth, targets)
        weight = self.multipliers if last.weight is None else self.multipliers * last.weight
        return [*earlier, Block(last.routes, weight, last.degree)]


def _trace_module(model: Adapter, nodes: Samples) -> Traced:
    """One layer may send many rounds of messages, so each round gets multipliers of its own."""
    from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

    rounds: list[Tensor] = []

    def tap(layer: nn.Module, _: object = None) -> None:
        rounds.append(_ones(nodes.graph))
        set_masks(layer, rounds[-1], nodes.edge_index, apply_sigmoid=False)

    with ExitStack() as hooks:
        hooks.callback(clear_masks, model.module)
        tap(model.module)  # PyG must know before a round begins that it will be masked.
        for layer in model.convolutions():
            hooks.enter_context(layer.register_propagate_forward_pre_hook(tap))
        logits = model.forward(nodes)
    return Traced(logits, rounds[-1])


def _ones(graph: Graph) -> Tensor:
    return graph.degree.new_ones(len(graph.edges)).requires_grad_()
