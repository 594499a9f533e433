"""How large a feature row is, in several senses, without making sparse rows dense."""

from typing import Self

import torch
from torch import Tensor, nn

from graphward.ops.features import Features

TINY = 1e-12
SIZES = 4
RARE = 16
"""In the last of the sizes, a column counts for at most this many median ones."""


class Space(nn.Module):
    """In standard units, a row is `(row − centre) × scale`."""

    centre: Tensor
    scale: Tensor
    rarity: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(width))
        self.scale, self.rarity = (nn.Buffer(torch.ones(width)) for _ in range(2))

    @classmethod
    def of(cls, features: Features) -> Self:
        """A column is never scaled up beyond a median one, and a typical row has length 1."""
        space = cls(features.width)
        space.centre = features.mean()
        variance = (features.mapped(torch.square).mean() - space.centre.square()).clamp_min(0)
        varying = variance[variance > 1e-6 * space.centre.square()]
        median = varying.median() if len(varying) else 1
        space.scale, space.rarity = (variance + median).rsqrt(), 1 / (variance + median / RARE)
        lengths = space.lengths(features)
        space.scale /= max(float(lengths.median()), float(lengths.mean()) / 2, 1e-3)
        return space

    def rows(self, features: Features) -> Tensor:
        return (features.dense() - self.centre) * self.scale

    def times(self, features: Features, matrix: Tensor) -> Tensor:
        scaled = matrix * self.scale.unsqueeze(1)
        return features @ scaled - self.centre @ scaled

    def lengths(self, features: Features) -> Tensor:
        return self.sizes(features)[:, 0]

    def sizes(self, features: Features) -> Tensor:
        """`[rows, SIZES]`: length in standard units; with rare columns stressed; in L2; in L1."""
        return self.measures(features, self.centre.new_empty(features.width, 0))[0]

    def measures(self, features: Features, matrix: Tensor) -> tuple[Tensor, Tensor]:
        """`sizes` and `times`, from one pass over the rows."""
        weight = torch.stack([self.scale.square(), self.rarity, torch.ones_like(self.scale)])
        linear = torch.cat([self.centre * weight[:2], matrix.T * self.scale]).T

        def read(rows: Features) -> Tensor:
            squares, absolute = rows.mapped(torch.square), rows.mapped(torch.abs)
            return torch.cat([squares @ weight.T, absolute @ weight[2:].T, rows @ linear], dim=1)

        sizes, products = features.streamed(read).tensor_split([SIZES], dim=1)
        offset = self.centre @ linear
        centred = sizes[:, :2] - 2 * products[:, :2] + offset[:2]
        lengths = torch.cat([centred, sizes[:, 2:3]], dim=1).clamp_min(TINY).sqrt()
        return torch.cat([lengths, sizes[:, 3:] + TINY], dim=1), products[:, 2:] - offset[2:]
