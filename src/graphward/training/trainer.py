"""The one training loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from graphward.models.model import Architecture, Model, Predictor
from graphward.progress import track
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam

P = TypeVar("P", bound=Predictor)
Loss = Callable[[P, Samples], Tensor]


class TrainSettings(Settings):
    epochs: PositiveInt = 200
    """Passes over the training samples. The last epoch's model is kept."""
    learning_rate: PositiveFloat = 0.01
    """Adam's step size."""
    weight_decay: NonNegativeFloat = 5e-4
    """L2 penalty on every parameter."""

    def optimiser(self, model: Predictor) -> Adam:
        return Adam(model.parameters(), self.learning_rate, self.weight_decay)


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    # With few classes, the softmax is several times faster across rows than along them.
    return F.cross_entropy(logits.T.unsqueeze(0), y.unsqueeze(0))


def classification_loss(model: Predictor, batch: Samples) -> Tensor:
    return cross_entropy(model(batch), batch.y)


def fit(model: P, data: Samples, settings: TrainSettings, loss: Loss[P] = classification_loss) -> P:
    """Train the model in place, and return it in evaluation mode."""
    optimiser = settings.optimiser(model.train())
    for _ in track(range(settings.epochs), "Training"):
        for batch in data.task.batches(data, None):
            optimiser.descend(loss(model, batch))
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise FloatingPointError(
            "Training diverged. Scale the features, or lower train.learning_rate."
        )
    return model.eval()


@dataclass(frozen=True)
class Trainer:
    """How to get a trained model from data."""

    architecture: Architecture
    settings: TrainSettings

    def __call__(self, data: Samples, loss: Loss[Model] = classification_loss) -> Model:
        return fit(self.architecture.build(data), data, self.settings, loss)
