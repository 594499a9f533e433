"""TRAP's flip score: the first-order fall in a loss when an edge is added or removed."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from graphward.data.edit import Edit
from graphward.errors import Unsupported
from graphward.models.model import Model
from graphward.ops.edges import pair_keys
from graphward.ops.ragged import enumerate_lists, locate, ranks, runs
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.triggers.sign_steps import Map, gradient

MAX_PAIRS = 100_000
"""About how many pairs are scored in one pass."""
PROBES = 8

GraphLoss = Callable[[Samples, Tensor], Tensor]
"""The sum of some graphs' losses, given those graphs and their numbers."""


def flip_gains(loss: Map, present: Tensor) -> Tensor:
    """`(2A − 1) · ∂loss/∂A`, for a loss on the weights of some possible edges."""
    weights = present.float()
    return (2 * weights - 1) * gradient(loss, weights)


@dataclass(frozen=True)
class Switchable:
    """Samples whose graph has some possible edges, each switched on or off through its weight."""

    samples: Samples
    switch: Tensor
    """The switch of each of `graph.pairs`, or -1 where it is always on."""

    @classmethod
    def of(cls, samples: Samples, pairs: Tensor) -> Switchable:
        """With one switch for each of the distinct `[2, m]` pairs."""
        graph, nothing = samples.graph, pairs[:, :0]
        graph = Edit(nothing, None, pairs[:, ~graph.edges.joins(pairs)], nothing).apply(graph)
        switch = locate(pair_keys(pairs, graph.nodes), pair_keys(graph.pairs, graph.nodes))
        return cls(samples.on(graph), switch)

    def set(self, weights: Tensor) -> Samples:
        weights = torch.cat([weights, weights.new_ones(1)])[self.switch]
        return self.samples.on(self.samples.graph.weighted(weights))


def best_flips(graphs: Samples, among: Anchors, loss: GraphLoss, count: int) -> Tensor:
    """`[2, m]`: each graph's `count` best pairs of its nodes in `among`.

    They come best first, and without any that gains nothing. An absent edge changes no other's
    gradient, so a large graph's pairs can be scored a part at a time.
    """
    later = among.ptr[among.owner + 1] - 1 - torch.arange(len(among.nodes))
    found = []
    for rows in runs(later, MAX_PAIRS):
        row, step = enumerate_lists(later[rows])
        first = rows[row]
        pairs, owner = among.nodes[torch.stack([first, first + 1 + step])], among.owner[first]
        gains = _gains(graphs, owner.unique(), pairs, loss) if len(owner) else owner.float()
        found.append(_best(gains, pairs.T, owner, count))
    gains, pairs, owner = map(torch.cat, zip(*found, strict=True))
    return _best(gains, pairs, owner, count)[1].T


def require_flip_scores(attack: str, surrogate: Model, data: Samples) -> None:
    """Refuse a model, trained or not, to which an edge of weight 0 is not an absent one."""
    probes = data[torch.arange(min(PROBES, len(data)))]
    if surrogate.weighs_edges:
        nodes = probes.anchors.nodes.unique()
        pairs = torch.stack([nodes[:-2], nodes[2:]])
        weights = data.graph.edges.joins(pairs).float().requires_grad_()
        expected = surrogate.logits(probes)
        logits = surrogate(Switchable.of(probes, pairs).set(weights))
        if (logits - expected).abs().max() <= 1e-5 * expected.abs().max():
            return
    raise Unsupported(
        f'attack "{attack}" needs gradients on absent edges, and this surrogate does not treat an'
        " edge of weight 0 as absent. Use a built-in one, or layers that sum their messages."
    )


def _gains(graphs: Samples, chosen: Tensor, pairs: Tensor, loss: GraphLoss) -> Tensor:
    batch = graphs.task.select(graphs, chosen)
    pairs = graphs.graph.renumbering(graphs.anchors[chosen].nodes)[pairs]
    board = Switchable.of(batch, pairs)
    return flip_gains(lambda on: loss(board.set(on), chosen), batch.graph.edges.joins(pairs))


def _best(gains: Tensor, pairs: Tensor, owner: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    kept = ((ranks(gains, owner) < count) & (gains > 0)).nonzero().squeeze(1)
    kept = kept[gains[kept].argsort(descending=True, stable=True)]
    return gains[kept], pairs[kept], owner[kept]
