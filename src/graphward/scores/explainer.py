"""GNNExplainer (Ying et al., NeurIPS 2019), optimised for many samples at once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.models.model import Model
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam

STEPS = 100
RATE = 0.01
SIZE_WEIGHT = 1.0
ENTROPY_WEIGHT = 0.1


def node_masks(model: Model, copies: Samples) -> Tensor:
    """A mask in (0, 1) on each node's features that keeps the class `copies.y`, and is small.

    Each sample's loss is its own, and Adam treats each weight alone, so the result is that of
    explaining the samples one by one. Masks start at ½, without noise.
    """
    assert copies.owner is not None, "explanations need Samples.copies"
    with torch.no_grad():
        z = model.project(copies.graph.features)
    share = copies.owner.bincount().reciprocal()[copies.owner]
    odds = z.new_zeros(len(z), requires_grad=True)
    optimiser = Adam([odds], RATE)
    with torch.enable_grad():
        for _ in range(STEPS):
            mask = odds.sigmoid()
            logits = model.classify(z * mask.unsqueeze(1), copies)
            entropy = F.softplus(odds) - mask * odds
            penalty = (SIZE_WEIGHT * mask + ENTROPY_WEIGHT * entropy) @ share
            optimiser.descend(F.cross_entropy(logits, copies.y, reduction="sum") + penalty)
    return odds.detach().sigmoid()
