"""The stack of message-passing layers that every built-in model is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from graphward.models.model import Architecture, Model
from graphward.ops.block import Block
from graphward.ops.dropout import Dropout
from graphward.ops.features import Features
from graphward.ops.sparse import Sparse
from graphward.tasks.samples import Samples
from graphward.tasks.task import Readout

NARROW = 16


def glorot(rows: int, columns: int) -> nn.Parameter:
    # A product with only a few columns is twice as fast when they are stored one after another.
    weight = torch.empty(columns, rows).T if columns < NARROW else torch.empty(rows, columns)
    return nn.Parameter(nn.init.xavier_uniform_(weight))


class Layer(nn.Module, ABC):
    """`mix(h @ weight)`: a linear map of each node's own row, then the exchange of messages."""

    weight: nn.Parameter

    @abstractmethod
    def mix(self, z: Tensor, block: Block) -> Tensor: ...

    def forward(self, h: Tensor, block: Block) -> Tensor:
        return self.mix(h @ self.weight, block)


class SumLayer(Layer):
    """A layer whose messages are a fixed weighted sum, which commutes with `weight`."""

    bias: nn.Parameter

    @abstractmethod
    def adjacency(self, block: Block) -> Sparse: ...

    def update(self, h: Tensor) -> Tensor:
        return h

    def mix(self, z: Tensor, block: Block) -> Tensor:
        return self.update((self.adjacency(block) @ z).add_(self.bias))

    def forward(self, h: Tensor, block: Block) -> Tensor:
        # Summing first multiplies only the targets' rows, and the last layer has few targets.
        return self.update(torch.addmm(self.bias, self.adjacency(block) @ h, self.weight))


class Layered(Architecture):
    layers: int = Field(2, ge=1, le=64)
    """Number of message-passing layers."""
    hidden: PositiveInt = 32
    """Width of the hidden layers."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout after each hidden layer."""
    batch_norm: bool = False
    """Normalise each hidden layer's output over the batch."""

    @abstractmethod
    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer: ...

    def activation(self) -> nn.Module:
        return nn.ReLU(inplace=True)

    def build(self, data: Samples) -> "Network":
        return Network(
            self, data.graph.features.width, data.task.readout(self.hidden, data.classes)
        )


class Network(Model):
    def __init__(self, settings: Layered, features: int, readout: Readout) -> None:
        super().__init__()
        self.depth = settings.layers
        self.readout = readout
        widths = [features, *[settings.hidden] * (self.depth - 1), readout.width]
        hidden = [True] * (self.depth - 1) + [readout.activated]
        self.layers = list(map(settings.layer, widths, widths[1:], hidden))
        self.convs = nn.ModuleList(self.layers)
        self.after = nn.ModuleList(
            _after(settings) if is_hidden else nn.Identity() for is_hidden in hidden
        )

    def project(self, features: Features) -> Tensor:
        return features @ self.layers[0].weight

    def squared_feature_norms(self, gradient: Tensor) -> Tensor:
        """`‖g Wᵀ‖² = g (WᵀW) gᵀ`, which never leaves the hidden width."""
        weight = self.layers[0].weight
        return (gradient @ (weight.T @ weight) * gradient).sum(dim=1)

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        *_, last = self._outputs(z, samples.graph.blocks(self.depth, self.readout.targets(samples)))
        return self.readout.forward(last, samples)

    def _outputs(self, h: Tensor, blocks: list[Block]) -> Iterator[Tensor]:
        for layer, after, block in zip(self.layers, self.after, blocks, strict=True):
            h = after(layer.mix(h, block) if layer is self.layers[0] else layer(h, block))
            yield h


def _after(settings: Layered) -> nn.Module:
    norm = [nn.BatchNorm1d(settings.hidden)] if settings.batch_norm else []
    return nn.Sequential(*norm, settings.activation(), Dropout(settings.dropout))
