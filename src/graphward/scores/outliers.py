"""The feature autoencoder of the DPGBA paper: a row that it rebuilds badly is an outlier.

The authors' widths are `d → 2d/3 → d/3 → 2d/3 → d`, which is 140 million weights at 8,415
features. Here the two hidden widths stop at 128 and 64, and an epoch is one step on at most 256
random rows, so the cost of a fit does not grow with the graph. Inputs are in units of a typical
entry, and the output starts at the mean row.
"""

import torch
from torch import Tensor, nn

from graphward.ops.dense import affine
from graphward.ops.features import Features
from graphward.training.adam import Adam

MAX_WIDE = 128
MAX_NARROW = 64
BATCH = 256
RATE = 1e-3


class Autoencoder(nn.Module):
    def __init__(self, sample: Features) -> None:
        """It ends in a sigmoid if most rows of the sample lie within [0, 1], and else is linear."""
        super().__init__()
        x, norms, width = sample.dense(), sample.norms, sample.width
        wide, narrow = min(-(-2 * width // 3), MAX_WIDE), min(-(-width // 3), MAX_NARROW)
        self.unit = (float(norms[norms > 0].median()) if norms.any() else 1.0) / width**0.5
        self.bounded = bool(((x >= 0) & (x <= 1)).all(dim=1).float().mean() > 0.5)
        self.first = nn.Parameter(torch.randn(width, wide) / width**0.5)
        self.middle = nn.Sequential(
            nn.ReLU(), nn.Linear(wide, narrow), nn.ReLU(), nn.Linear(narrow, wide), nn.ReLU()
        )
        self.last = nn.Parameter(torch.zeros(wide, width))
        mean = x.mean(dim=0)
        self.first_bias = nn.Parameter(torch.zeros(wide))
        self.last_bias = nn.Parameter(mean.logit(1e-5) if self.bounded else mean / self.unit)

    @classmethod
    def fit(cls, features: Features, epochs: int = 100) -> Autoencoder:
        def batch() -> Features:
            return features[torch.randperm(len(features))[:BATCH]]

        model = cls(batch())
        optimiser = Adam(model.parameters(), RATE)
        with torch.enable_grad():
            for _ in range(epochs):
                optimiser.descend(model(batch()).mean() / model.unit**2)
        return model.requires_grad_(False).eval()

    def forward(self, rows: Features) -> Tensor:
        h = self.middle(rows @ self.first / self.unit + self.first_bias)
        out = affine(h, self.last, self.last_bias)
        rebuilt = out.sigmoid() if self.bounded else out * self.unit
        return (rebuilt - rows.dense()).square().mean(dim=1)

    @torch.no_grad()
    def errors(self, features: Features) -> Tensor:
        """Each row's mean squared error."""
        return torch.cat([self(features[at]) for at in torch.arange(len(features)).split(BATCH)])
