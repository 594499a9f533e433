"""What a method may ask of a model, whoever wrote it."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from graphward.catalogue import Entry
from graphward.ops.features import Features
from graphward.tasks.samples import Samples


class Predictor(nn.Module, ABC):
    """Anything that classifies samples: a model, an ensemble, a model behind a guard."""

    depth: int
    """How many hops from a sample's anchors its prediction can see."""

    @abstractmethod
    def forward(self, samples: Samples) -> Tensor:
        """`[samples, classes]` logits."""

    def training_logits(self, batch: Samples) -> Tensor:
        """The same as `forward`, for a batch that will come again, and is worth preparing."""
        return self.forward(batch)

    def logits(self, samples: Samples) -> Tensor:
        """The logits in evaluation mode, without gradients."""
        with torch.no_grad():
            return self.eval().forward(samples)

    def predict(self, samples: Samples) -> Tensor:
        return self.logits(samples).argmax(dim=1)


class Model(Predictor):
    """A predictor with gradients on its nodes: `classify(project(features))`.

    `project` is linear in each node's own row. A model that begins with such a step exposes it, so
    that gradients are taken in its few dimensions; any other keeps the identity given here.
    """

    def project(self, features: Features) -> Tensor:
        return features.dense()

    @abstractmethod
    def classify(self, z: Tensor, samples: Samples) -> Tensor: ...

    def squared_feature_norms(self, gradient: Tensor) -> Tensor:
        """`‖∂/∂x‖²` for each node, given the gradient with respect to its projection."""
        return gradient.square().sum(dim=1)

    @property
    def core(self) -> nn.Module:
        """The module whose weights are saved and loaded."""
        return self

    @property
    def weighs_edges(self) -> bool:
        """Whether its output has a gradient in `Graph.weight`."""
        return True

    def hidden_layers(self) -> list[nn.Module]:
        """The modules that put out node embeddings, in order: by default its first `ModuleList`."""
        return next((list(each) for each in self.modules() if isinstance(each, nn.ModuleList)), [])

    def forward(self, samples: Samples) -> Tensor:
        return self.classify(self.project(samples.graph.features), samples)


class Architecture(Entry):
    """The settings of a kind of model. It builds fresh, untrained ones."""

    @property
    def pretrained(self) -> bool:
        """Whether what it builds is trained already."""
        return False

    @abstractmethod
    def build(self, data: Samples) -> Model: ...
