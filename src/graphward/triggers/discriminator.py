"""DPGBA's adversary: a network that learns to tell triggers' rows from typical real ones."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphward.ops.features import Features
from graphward.scores.outliers import Autoencoder
from graphward.training.adam import Adam

HIDDEN = 32
WEIGHT_DECAY = 5e-4


def typical_rows(features: Features, deviations: float) -> Features:
    """The rows whose error in an autoencoder is this near the mean; if none is, the nearest."""
    errors = Autoencoder.fit(features).errors(features)
    gaps = (errors - errors.mean()).abs()
    reach = (deviations * errors.std(correction=0)).clamp_min(gaps.min())
    return features[(gaps <= reach).nonzero().squeeze(1)]


class Discriminator(nn.Module):
    def __init__(self, real: Features, typical_norm: float, rate: float) -> None:
        super().__init__()
        self.real = real
        self.typical_norm = typical_norm
        self.first = nn.Linear(real.width, HIDDEN)
        self.last = nn.Linear(HIDDEN, 1)
        self.optimiser = Adam(self.parameters(), rate, WEIGHT_DECAY)

    def forward(self, rows: Tensor) -> Tensor:
        """The log-odds that each row is real."""
        h = F.linear(rows, self.first.weight / self.typical_norm, self.first.bias)
        return self.last.forward(h.relu()).squeeze(1)

    def learn(self, fake: Tensor, steps: int) -> None:
        """Each step sets these rows against as many random real ones."""
        for _ in range(steps):
            real = self.real[torch.randint(len(self.real), (len(fake),))].dense()
            self.optimiser.descend(F.softplus(torch.cat([self(fake), -self(real)])).mean())
