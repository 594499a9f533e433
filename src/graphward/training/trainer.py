"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from graphward.models.model import Architecture, Model, Predictor
from graphward.progress import track
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam

type Loss[P: nn.Module] = Callable[[P, Samples], Tensor]


class TrainSettings(Settings):
    epochs: PositiveInt = 200
    """Passes over the training samples. The last epoch's model is kept."""
    learning_rate: PositiveFloat = 0.01
    """Adam's step size."""
    weight_decay: NonNegativeFloat = 5e-4
    """L2 penalty on every parameter."""
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` lowers the step size to 0 along half a cosine, so that the last epoch is settled."""
    clip: PositiveFloat | None = None
    """A longer gradient is scaled down to this length."""
    batch_size: int | None = Field(None, ge=2)
    """Graph task: graphs in each step; `none` for all."""

    def rate(self, epoch: int) -> float:
        falling = (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        return self.learning_rate * (falling if self.schedule == "cosine" else 1)

    def optimiser(self, model: nn.Module) -> Adam:
        return Adam(model.parameters(), self.learning_rate, self.weight_decay)


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    # With few classes, the softmax is several times faster across rows than along them.
    return F.cross_entropy(logits.T.unsqueeze(0), y.unsqueeze(0))


def classification_loss(model: Predictor, batch: Samples) -> Tensor:
    logits, y, weight = model.estimate(batch)
    if weight is None:
        return cross_entropy(logits, y)
    return (F.cross_entropy(logits, y, reduction="none") * weight).mean()


def fit[P: nn.Module](
    model: P,
    data: Samples,
    settings: TrainSettings,
    loss: Loss[P],
    frozen: bool = False,
) -> P:
    """Train the model in place, and return it in evaluation mode.

    `frozen` trains it in that mode too, which keeps batch normalisation's statistics.
    """
    optimiser = settings.optimiser(model.train(not frozen))
    epochs = data.task.epochs(data, settings.batch_size)
    for epoch in track(range(settings.epochs), "Training"):
        optimiser.rate = settings.rate(epoch)
        for batch in next(epochs):
            for _ in range(model.steps(batch) if isinstance(model, Predictor) else 1):
                optimiser.descend(loss(model, batch), settings.clip)
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise FloatingPointError(
            "Training diverged. Scale the features, check any edge weights, or lower"
            " train.learning_rate."
        )
    return model.eval()


@dataclass(frozen=True)
class Trainer:
    """How to get a trained model from data."""

    architecture: Architecture
    settings: TrainSettings

    def __call__(self, data: Samples, loss: Loss[Model] = classification_loss) -> Model:
        return fit(self.architecture.build(data), data, self.settings, loss)
