"""The dense product of a layer."""

import torch
import torch.nn.functional as F
from torch import Tensor

MIN_WIDTH = 64
MIN_PRODUCTS = 1 << 25
"""oneDNN compiles a kernel for each new shape, which smaller products do not repay."""


def affine(h: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`h @ weight + bias`.

    On CPU a large product runs as a 1 × 1 convolution, which PyTorch gives to oneDNN. That is twice
    as fast as its default library on AMD processors, with the same precision.
    """
    if not h.is_cpu or len(h) * weight.numel() < MIN_PRODUCTS or min(weight.shape) < MIN_WIDTH:
        return h @ weight if bias is None else torch.addmm(bias, h, weight)
    pixels = h.reshape(1, 1, *h.shape).permute(0, 3, 1, 2)
    # A dilation changes nothing in such a kernel, but selects oneDNN with one thread too.
    product = F.conv2d(pixels, weight.T[:, :, None, None], bias, dilation=2)
    return product.permute(0, 2, 3, 1).view(len(h), -1)
