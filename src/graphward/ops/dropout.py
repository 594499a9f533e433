"""Dropout without drawing random numbers at every step."""

import torch
from torch import Tensor, nn

WINDOWS = 1 << 16
KEPT = 1 << 24
"""A longer mask is freed when training is over."""


class Dropout(nn.Module):
    """Draws one long mask, and at each call uses a window of it at a random offset.

    Within a call the elements are independent, and from call to call each element meets another
    draw. On CPU, drawing a fresh mask costs more than a GCN layer.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._mask = torch.empty(0)

    def forward(self, h: Tensor) -> Tensor:
        if not self.training or not self.rate:
            self._mask = self._mask if len(self._mask) < KEPT else torch.empty(0)
            return h
        if len(self._mask) < h.numel() + WINDOWS:
            draws = torch.rand(h.numel() + 2 * WINDOWS, device=h.device)
            self._mask = draws.ge_(self.rate).div_(1 - self.rate).to(h.dtype)
        start = int(torch.randint(WINDOWS, (), device="cpu"))
        return h * self._mask[start : start + h.numel()].view(h.shape)
