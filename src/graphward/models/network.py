"""The stack of message-passing layers that every built-in model is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import zip_longest
from typing import cast

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from graphward.models.merging import merged
from graphward.models.model import Architecture, Model
from graphward.ops.batch_norm import BatchNorm
from graphward.ops.block import Block
from graphward.ops.dense import affine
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
        return self.mix(affine(h, self.weight), block)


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
        """The dense product goes on whichever side has fewer rows."""
        if len(h) < len(block.routes.targets):
            return super().forward(h, block)
        return self.update(affine(self.adjacency(block) @ h, self.weight, self.bias))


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
        return Network(self, data.graph.features.width, data.task.readout(self.hidden, data))


class Finish(nn.Module):
    """What follows a hidden layer: normalisation, activation and dropout."""

    def __init__(self, settings: Layered) -> None:
        super().__init__()
        self.norm = BatchNorm(settings.hidden) if settings.batch_norm else None
        self.rest = nn.Sequential(settings.activation(), Dropout(settings.dropout))

    def forward(self, h: Tensor, counts: Tensor | None) -> Tensor:
        finished: Tensor = self.rest(h if self.norm is None else self.norm(h, counts))
        return finished


class Network(Model):
    def __init__(self, settings: Layered, features: int, readout: Readout) -> None:
        super().__init__()
        self.depth = settings.layers
        self.readout = readout
        self.drops_out = settings.dropout > 0
        widths = [features, *[settings.hidden] * (self.depth - 1), readout.width]
        hidden = [True] * (self.depth - 1) + [readout.activated]
        self.layers = nn.ModuleList(map(settings.layer, widths, widths[1:], hidden))
        self.finishes = nn.ModuleList(Finish(settings) for _ in range(sum(hidden)))

    @property
    def first(self) -> Layer:
        return cast(Layer, self.layers[0])

    def hidden_layers(self) -> list[nn.Module]:
        return list(self.finishes)

    def project(self, features: Features) -> Tensor:
        return features @ self.first.weight

    def squared_feature_norms(self, gradient: Tensor) -> Tensor:
        """`‖g Wᵀ‖² = g (WᵀW) gᵀ`, which never leaves the hidden width."""
        weight = self.first.weight
        return (gradient @ (weight.T @ weight) * gradient).sum(dim=1)

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        blocks = samples.graph.blocks(self.depth, self.readout.targets(samples))
        return self.readout.forward(self._embed(z, blocks), samples)

    def training_logits(self, batch: Samples) -> Tensor:
        # Dropout gives each node its own noise, so that no two stay alike.
        rows = merged(batch, self.depth) if batch.task.batched and not self.drops_out else None
        if rows is None:
            return self.forward(batch)
        h = self._embed(self.project(rows.features), rows.blocks, rows.counts)
        return self.readout.forward(h, rows.samples)

    def _embed(self, h: Tensor, blocks: Sequence[Block], counts: Sequence[Tensor] = ()) -> Tensor:
        for layer, block, finish, count in zip_longest(self.layers, blocks, self.finishes, counts):
            h = layer.mix(h, block) if layer is self.first else layer(h, block)
            h = h if finish is None else finish(h, count)
        return h
