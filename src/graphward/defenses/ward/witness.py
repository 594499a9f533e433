"""A linear GCN, in which the effect of transplanting any row has a closed form."""

import torch
from torch import Tensor, nn

from graphward.defenses.ward.space import Space
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.training.trainer import TrainSettings, classification_loss, fit

TRAINING = TrainSettings(epochs=40, learning_rate=0.2, weight_decay=3e-4)
SAMPLED = TRAINING.changed(epochs=60, schedule="cosine", fanout=5, batch_size=1024)
SAMPLED_ABOVE = 100_000


class Witness(Model):
    """`Â Â X W + b`. A row's *pull* is `x W`: its neighbours' logits move by a multiple of it."""

    depth = 2

    def __init__(self, space: Space, classes: int) -> None:
        super().__init__()
        self.space = space
        self.weight = nn.Parameter(torch.zeros(len(space.centre), classes))
        self.bias = nn.Parameter(torch.zeros(classes))

    @classmethod
    def trained(cls, data: Samples, space: Space) -> Witness:
        settings = SAMPLED if data.graph.nodes > SAMPLED_ABOVE else TRAINING
        model = fit(cls(space, data.classes), data, settings, classification_loss)
        return model.requires_grad_(False)

    @property
    def centred(self) -> Tensor:
        return self.weight - self.weight.mean(dim=1, keepdim=True)

    def project(self, features: Features) -> Tensor:
        return self.space.times(features, self.centred)

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        if (graph := samples.graph).large and not torch.is_grad_enabled():
            near = graph.mixed(lambda block: block.normalised @ z)
            return graph.mixed(lambda b: b.normalised @ near, samples.anchors.nodes) + self.bias
        for block in samples.graph.blocks(self.depth, samples.anchors.nodes):
            z = block.normalised @ z
        return z + self.bias
