"""GSD-BD's filter: is a sample's logit margin too large for a clean one?"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from graphward.models.model import Predictor
from graphward.scores.margins import margins
from graphward.tasks.samples import Samples

MIN_MARGIN = 1e-6
MIN_SPREAD = 1e-9


@dataclass(frozen=True)
class MarginFilter:
    """A gamma distribution of a model's margins on trusted samples. It serves any predictor."""

    model: Predictor
    shape: float
    scale: float
    significance: float
    draws: int

    @classmethod
    def fit(
        cls, model: Predictor, trusted: Samples, significance: float = 0.05, draws: int = 1
    ) -> Self:
        """By maximum likelihood, in Minka's closed form, whose shape is within 1.5% of exact."""
        clean = margins(model.logits(trusted)).double().clamp_min(MIN_MARGIN)
        spread = max(MIN_SPREAD, float(clean.mean().log() - clean.log().mean()))
        shape = (3 - spread + ((spread - 3) ** 2 + 24 * spread) ** 0.5) / (12 * spread)
        return cls(model, shape, float(clean.mean()) / shape, significance, draws)

    def p_values(self, samples: Samples) -> Tensor:
        """Equation 8: the chance that the largest of `draws` clean margins is as large."""
        scaled = margins(self.model.logits(samples)).double() / self.scale
        tail: Tensor = torch.special.gammaincc(scaled.new_tensor(self.shape), scaled)
        return -(self.draws * (-tail).log1p()).expm1()

    def __call__(self, samples: Samples) -> Tensor:
        """A mask of the suspects."""
        return self.p_values(samples) < self.significance
