"""RobustGCN: each node is a Gaussian, and its messages fade as its variance grows."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from graphward.defenses.defense import Case, Defended
from graphward.defenses.replacement import Replacement
from graphward.models.model import Predictor
from graphward.models.network import glorot
from graphward.ops.block import Block
from graphward.ops.dropout import Dropout
from graphward.ops.sparse import Sparse
from graphward.tasks.samples import Samples
from graphward.training.trainer import cross_entropy, fit

FLOOR = 1e-8


class RobustGCN(Replacement):
    """Replaces the GCN by one that gives less weight to neighbours of high variance."""

    name = "robust-gcn"
    paper = "Zhu et al., Robust Graph Convolutional Networks Against Adversarial Attacks, KDD 2019"
    fidelity = (
        "Follows the authors' code, with the victim's depth, width and schedule; the mean and the"
        " variance each take half of the width. It predicts with the mean, without noise, and has"
        " no dropout on the input features. The copy in UGBA's code, which later papers inherit,"
        " lacks the KL term and the first layer's aggregation."
    )

    attention: NonNegativeFloat = 1
    """γ: a message is scaled by `exp(−γ × variance)`."""
    prior_weight: NonNegativeFloat = 5e-4
    """β₁: weight of the first layer's KL divergence from N(0, I), summed over the nodes."""
    weight_decay: NonNegativeFloat = 5e-4
    """β₂: L2 penalty on the first layer's weights."""
    dropout: float = Field(0.6, ge=0, lt=1)
    """Dropout after each hidden layer."""

    def defend(self, case: Case) -> Defended:
        data, victim = case.data, self.replaced(case)
        hidden = [(victim.hidden + 1) // 2] * (victim.layers - 1)
        model = GaussianNetwork([data.graph.features.width, *hidden, data.classes], self)
        return Defended(fit(model, data, self.schedule(case), self.loss))

    def loss(self, model: GaussianNetwork, batch: Samples) -> Tensor:
        first, last = model.gaussians(batch)
        logits = last.mean + torch.randn_like(last.mean) * (last.variance + FLOOR).sqrt()
        return (
            cross_entropy(logits, batch.y)
            + self.prior_weight * first.divergence()
            + self.weight_decay * model.first.square().sum() / 2
        )


class Gaussians(NamedTuple):
    mean: Tensor
    variance: Tensor

    @classmethod
    def activated(cls, mean: Tensor, variance: Tensor) -> Gaussians:
        return cls(F.elu(mean), variance.relu())

    def divergence(self) -> Tensor:
        """From N(0, I): the mean over dimensions, and the sum over nodes."""
        each = self.mean.square() + self.variance - (self.variance + FLOOR).log() - 1
        return each.sum() / (2 * each.shape[1])

    def mixed(self, block: Block, attention: float) -> Gaussians:
        """The variance of a weighted sum takes the squares of the weights: `D⁻¹ (A + I) D⁻¹`."""
        weights, scale = block.normalised, (-attention * self.variance).exp()
        squares = Sparse(weights.layout, weights.values.square())
        return Gaussians(weights @ (self.mean * scale), squares @ (self.variance * scale.square()))


class GaussianNetwork(Predictor):
    def __init__(self, widths: list[int], settings: RobustGCN) -> None:
        super().__init__()
        self.depth = len(widths) - 1
        self.attention = settings.attention
        self.dropout = Dropout(settings.dropout)
        self.first = glorot(widths[0], 2 * widths[1])
        self.means = nn.ParameterList(glorot(*shape) for shape in pairwise(widths[1:]))
        self.variances = nn.ParameterList(glorot(*shape) for shape in pairwise(widths[1:]))

    def forward(self, samples: Samples) -> Tensor:
        return self.gaussians(samples)[1].mean

    def gaussians(self, samples: Samples) -> tuple[Gaussians, Gaussians]:
        """Every node's before the first messages, and each sample's after the last."""
        block, *later = samples.graph.blocks(self.depth, samples.anchors.nodes)
        first = Gaussians.activated(*(samples.graph.features @ self.first).chunk(2, dim=1))
        h = first.mixed(block, self.attention)
        for block, mean, variance in zip(later, self.means, self.variances, strict=True):
            h = Gaussians.activated(
                self.dropout(h.mean) @ mean, self.dropout(h.variance) @ variance
            ).mixed(block, self.attention)
        return first, h
