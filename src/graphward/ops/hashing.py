"""Hashes of integers, for choices that look random but are the same in any batch."""

from torch import Tensor


def hashed(keys: Tensor) -> Tensor:
    """64 well-mixed bits for each integer. The products wrap around."""
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x14057B7EF767814F):
        keys = (keys + 1) * multiplier
        keys = keys ^ (keys >> 32)
    return keys


def scattered(keys: Tensor) -> Tensor:
    """A number in [0, 1) for each integer."""
    return (hashed(keys) & 0xFFFFFF) / 0x1000000
