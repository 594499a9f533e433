"""Sensitivity analysis: Equation 6 of the Ba-Logic paper, for many samples in one pass."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from graphward.models.model import Model
from graphward.tasks.samples import Samples

Score = Literal["log-probability", "probability", "logit"]


class Saliency(NamedTuple):
    logits: Tensor
    importance: Tensor
    """`‖∂ score(v) / ∂x_j‖` for each node `j`, where `v` is the sample that owns it."""


def class_scores(logits: Tensor, y: Tensor, score: Score) -> Tensor:
    match score:
        case "log-probability":
            logits = logits.log_softmax(dim=1)
        case "probability":
            logits = logits.softmax(dim=1)
    return logits.gather(1, y.unsqueeze(1)).squeeze(1)


def saliency(model: Model, copies: Samples, score: Score, differentiable: bool = False) -> Saliency:
    """The importance of every node for the class `copies.y`, on `Samples.copies`.

    The copies are disjoint, so the gradient of the summed scores is each sample's own gradient.
    """
    with torch.enable_grad():
        z = model.project(copies.graph.features)
        z = z if z.requires_grad else z.detach().requires_grad_()
        logits = model.classify(z, copies)
        total = class_scores(logits, copies.y, score).sum()
        (gradient,) = torch.autograd.grad(total, z, create_graph=differentiable)
    with torch.set_grad_enabled(differentiable):
        # The floor keeps the root's derivative finite at nodes that the score does not reach.
        squares = model.squared_feature_norms(gradient).clamp_min(1e-30)
        return Saliency(logits, squares.sqrt())
