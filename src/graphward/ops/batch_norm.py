"""Batch normalisation of rows that each stand for several nodes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable


class BatchNorm(nn.BatchNorm1d):
    def forward(self, h: Tensor, counts: Tensor | None = None) -> Tensor:
        """As on a matrix in which each row stands `counts` times."""
        if counts is None or not self.training:
            return super().forward(h)
        return _Weighted.apply(h, self.weight, self.bias, counts, self)  # type: ignore[no-any-return]


class _Weighted(torch.autograd.Function):
    """Written out, since autograd would make twice as many passes over the rows."""

    @staticmethod
    def forward(
        ctx: Any, h: Tensor, weight: Tensor, bias: Tensor, counts: Tensor, norm: Any
    ) -> Any:
        nodes = int(counts.sum())
        share = (counts / nodes).unsqueeze(1)
        mean = (h * share).sum(dim=0)
        centred = h - mean
        variance = centred.square().mul_(share).sum(dim=0)
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * (nodes / max(1, nodes - 1)), norm.momentum)
        inverse = (variance + norm.eps).rsqrt()
        scale = weight * inverse
        ctx.save_for_backward(centred, share, inverse, scale)
        return torch.addcmul(bias, centred, scale)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        centred, share, inverse, scale = ctx.saved_tensors
        for_h = grad * centred
        for_bias, for_weight = grad.sum(dim=0), for_h.sum(dim=0) * inverse
        torch.addcmul(for_bias, centred, for_weight * inverse, out=for_h)
        torch.addcmul(grad, share, for_h, value=-1, out=for_h)
        return for_h.mul_(scale), for_weight, for_bias, None, None
