"""Sensitivity analysis: Equation 6 of the Ba-Logic paper, for many samples in one pass."""

from contextlib import ExitStack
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


def trainable_saliency(model: Model, copies: Samples, score: Score) -> Saliency:
    """For a loss: differentiable, and with the importances blind to changes of attention.

    A row at the tipping point of a softmax has a huge gradient, whichever class it supports. A
    generator that is rewarded for such gradients learns to sit there, and its trigger does nothing.
    """
    with ExitStack() as hooks:
        held = [hooks.enter_context(tap(_constant)) for tap in model.attention_taps()]
        found = saliency(model, copies, score, differentiable=True)
    return found._replace(logits=model(copies)) if held else found


def _constant(layer: object, inputs: object, output: Tensor) -> Tensor:
    return output.detach()
