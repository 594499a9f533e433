"""What a method may ask of a model, whoever wrote it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from graphward.catalogue import Entry
from graphward.ops.features import Features
from graphward.tasks.samples import Samples

Role = Literal["surrogate", "defended"]
type Tap = Callable[[Callable[..., Tensor]], RemovableHandle]
"""Registers a forward hook."""


class Attention(nn.Identity):
    """Marks the scores that decide how much each message counts."""


class Estimate(NamedTuple):
    """What one step of training computes: its loss is the weighted mean over these samples."""

    logits: Tensor
    y: Tensor
    weight: Tensor | None = None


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

    def estimate(self, batch: Samples) -> Estimate:
        """The whole batch or, for a model that is trained by sampling, a random part of it."""
        return Estimate(self.training_logits(batch), batch.y)

    def steps(self, batch: Samples) -> int:
        """How many estimates make one pass over the batch."""
        return 1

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

    per_node: ClassVar[tuple[str, ...]] = ()
    """Keys of its state with a row for each node that it was trained on, however many that was."""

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

    def attention_taps(self) -> list[Tap]:
        """Where each layer's attention can be hooked."""
        return [m.register_forward_hook for m in self.modules() if isinstance(m, Attention)]

    def forward(self, samples: Samples) -> Tensor:
        return self.classify(self.project(samples.graph.features), samples)


class Architecture(Entry):
    """The settings of a kind of model. It builds fresh, untrained ones."""

    unfit: ClassVar[Mapping[Role, str]] = {}
    """The roles in which it would give wrong results, each with the reason."""

    def refusal(self, role: Role) -> str | None:
        """Why it cannot be an attack's surrogate, or the victim of a defense, if it cannot."""
        return self.unfit.get(role)

    @property
    def pretrained(self) -> bool:
        """Whether what it builds is trained already."""
        return False

    @property
    def sampled(self) -> bool:
        """Whether it is trained on random parts of its graph, through `Predictor.estimate`."""
        return False

    def footprint(self, nodes: int, edges: int, features: int) -> float:
        """About the bytes that training takes; by default, with a narrow message on each edge."""
        return 8 * nodes * features + 256 * edges

    @abstractmethod
    def build(self, data: Samples) -> Model: ...
