"""The non-negative HSIC lasso (Yamada et al. 2014), for many small problems at once."""

from typing import NamedTuple

import torch
from torch import Tensor

MAX_CANDIDATES = 1024
"""Of more varying features, only so many of the most dependent enter the lasso."""
MAX_STEPS = 1000
TOLERANCE = 1e-4


class Relevance(NamedTuple):
    """Both are `[problems, features]`, and 0 for a feature that does not vary."""

    coefficient: Tensor
    """β."""
    dependence: Tensor
    """Each feature's own normalised HSIC with the output."""


def hsic_lasso(x: Tensor, y: Tensor, present: Tensor, penalty: float) -> Relevance:
    """Minimise `½‖L - Σ βⱼ Kⱼ‖² + penalty ‖β‖₁` over `β ≥ 0`.

    `x` is `[problems, points, features]`, `y` is `[problems, points, outputs]`, and `present` masks
    the points, of which the first must be there. `Kⱼ` is feature `j`'s kernel, and `L` is `y`'s.
    """
    varies = ((x != x[:, :1]) & present.unsqueeze(2)).any(dim=1)
    count = max(1, int(varies.sum(dim=1).max()))
    columns = varies.argsort(dim=1, descending=True, stable=True)[:, :count]
    values = x.take_along_dim(columns.unsqueeze(1), dim=2)
    kernels = _kernels(_squared_gaps(values), present)
    output = _kernels(_squared_gaps(y).sum(dim=3, keepdim=True), present)
    dependence = (output.mT @ kernels).squeeze(1).clamp_min(0)

    # No two kernels have a negative product, so a feature that is under the penalty stays at 0.
    hopeful = int((dependence > penalty).sum(dim=1).max().clamp(1, MAX_CANDIDATES))
    best = dependence.argsort(dim=1, descending=True, stable=True)[:, :hopeful].sort(dim=1).values
    kernels = kernels.gather(2, best.unsqueeze(1).expand(-1, kernels.shape[1], -1))
    beta = _descend(kernels.mT @ kernels, dependence.gather(1, best) - penalty)
    zeros = torch.zeros_like(x[:, 0])
    return Relevance(
        zeros.scatter(1, columns.gather(1, best), beta), zeros.scatter(1, columns, dependence)
    )


def _squared_gaps(values: Tensor) -> Tensor:
    return (values.unsqueeze(1) - values.unsqueeze(2)).square_()


def _kernels(gaps: Tensor, present: Tensor) -> Tensor:
    """Gaussian kernels one deviation wide, centred and of unit norm: `[problems, points², k]`.

    They are made in place of the `[problems, points, points, k]` squared gaps.
    """
    tiny = torch.finfo(gaps.dtype).tiny
    share = (present / present.sum(dim=1, keepdim=True)).to(gaps.dtype)[:, None, None]
    twice_variance = share @ (share @ gaps).transpose(1, 2)
    # Centring removes the constant. Without it a feature that does not vary is exactly 0.
    kernels = gaps.div_(-twice_variance.clamp_min(tiny)).expm1_()
    means = share @ kernels
    across = means.transpose(1, 2)
    kernels.sub_(means).sub_(across - share @ across)
    kernels = kernels.mul_((present.unsqueeze(1) & present.unsqueeze(2)).unsqueeze(3)).flatten(1, 2)
    return kernels.div_(kernels.square().sum(dim=1, keepdim=True).sqrt_().clamp_min(tiny))


def _descend(gram: Tensor, slope: Tensor) -> Tensor:
    """Greedy coordinate descent, on unit columns. Of equal columns the first takes the weight."""
    beta, problems = torch.zeros_like(slope), torch.arange(len(slope), device=slope.device)
    for _ in range(MAX_STEPS):
        moves = torch.maximum(slope, -beta)
        size, column = moves.abs().max(dim=1)
        if not (moving := size > TOLERANCE).any():
            break
        move = moves[problems, column] * moving
        beta[problems, column] += move
        slope = slope - move.unsqueeze(1) * gram[problems, column]
    return beta
