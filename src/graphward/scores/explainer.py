"""GNNExplainer (Ying et al., NeurIPS 2019), optimised for many samples at once.

A mask lies in (0, 1), keeps the class `copies.y`, and is small. Each sample's loss is its own, and
Adam treats each weight alone, so the result is that of explaining the samples one by one. Masks
start at ½, without noise.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.models.model import Model
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam

STEPS = 100
RATE = 0.01
NODE_ENTROPY_COST = 0.1
EDGE_COST = 0.01
"""PyG's 0.005, for each of an edge's two directions."""


def node_masks(model: Model, copies: Samples, steps: int = STEPS) -> Tensor:
    """A mask on each node's features, for `Samples.copies`."""
    assert copies.owner is not None, "explanations need Samples.copies"
    with torch.no_grad():
        z = model.project(copies.graph.features)
    share = _shares(copies.owner)
    return _optimised(
        lambda mask: model.classify(z * mask.unsqueeze(1), copies),
        copies.y,
        share,
        NODE_ENTROPY_COST * share,
        steps,
    )


def edge_masks(model: Model, copies: Samples, steps: int = STEPS) -> Tensor:
    """A mask on each of `copies.graph.pairs`, for `Samples.copies`."""
    assert copies.owner is not None, "explanations need Samples.copies"
    with torch.no_grad():
        z = model.project(copies.graph.features)
    share = _shares(copies.owner[copies.graph.pairs[0]])
    return _optimised(
        lambda mask: model.classify(z, copies.on(copies.graph.weighted(mask))),
        copies.y,
        torch.full_like(share, EDGE_COST),
        share,
        steps,
    )


def _shares(owner: Tensor) -> Tensor:
    """Weights that turn a sum into each owner's mean."""
    return owner.bincount().reciprocal()[owner]


def _optimised(
    logits: Callable[[Tensor], Tensor], y: Tensor, cost: Tensor, entropy_cost: Tensor, steps: int
) -> Tensor:
    odds = torch.zeros_like(cost, requires_grad=True)
    optimiser = Adam([odds], RATE)
    with torch.enable_grad():
        for _ in range(steps if len(odds) else 0):
            mask = odds.sigmoid()
            penalty = mask @ cost + (F.softplus(odds) - mask * odds) @ entropy_cost
            optimiser.descend(F.cross_entropy(logits(mask), y, reduction="sum") + penalty)
    return odds.detach().sigmoid()
