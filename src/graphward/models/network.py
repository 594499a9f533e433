"""The stack of message-passing layers that most built-in models are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import cast
from weakref import WeakKeyDictionary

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

NARROW = 16
_sums: WeakKeyDictionary[Samples, dict[object, Tensor]] = WeakKeyDictionary()


def glorot(rows: int, columns: int) -> nn.Parameter:
    # A product with only a few columns is twice as fast when they are stored one after another.
    weight = torch.empty(columns, rows).T if columns < NARROW else torch.empty(rows, columns)
    return nn.Parameter(nn.init.xavier_uniform_(weight))


def squared_norms_before(weight: Tensor, gradient: Tensor) -> Tensor:
    """`‖g Wᵀ‖² = g (WᵀW) gᵀ`, which never leaves the hidden width."""
    return (gradient @ (weight.T @ weight) * gradient).sum(dim=1)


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

    def footprint(self, nodes: int, edges: int, features: int) -> float:
        weights = (features + self.layers * self.hidden) * self.hidden
        return (
            self.layers * (16 * nodes * self.hidden + 30 * edges)
            + 4 * nodes * features
            + 16 * weights
        )

    def build(self, data: Samples) -> Network:
        return Network(self, data)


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
    def __init__(self, settings: Layered, data: Samples) -> None:
        super().__init__()
        self.depth = settings.layers
        self.readout = readout = data.task.readout(settings.hidden, data)
        self.drops_out = settings.dropout > 0
        widths = [data.graph.features.width, *[settings.hidden] * (self.depth - 1), readout.width]
        hidden = [True] * (self.depth - 1) + [readout.activated]
        self.layers = nn.ModuleList(
            map(settings.layer, widths[:-1], widths[1:], hidden, strict=True)
        )
        self.finishes = nn.ModuleList(Finish(settings) for _ in range(sum(hidden)))

    @property
    def first(self) -> Layer:
        return cast(Layer, self.layers[0])

    def hidden_layers(self) -> list[nn.Module]:
        return list(self.finishes)

    def project(self, features: Features) -> Tensor:
        return features @ self.first.weight

    def squared_feature_norms(self, gradient: Tensor) -> Tensor:
        return squared_norms_before(self.first.weight, gradient)

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        if samples.graph.large and not (self.training or torch.is_grad_enabled()):
            return self.readout.forward(self._streamed(z, samples), samples)
        return self.readout.forward(self._embed(z, self.blocks(samples)), samples)

    def blocks(self, samples: Samples) -> list[Block]:
        return samples.graph.blocks(self.depth, self.readout.targets(samples))

    def is_noisy(self, batch: Samples) -> bool:
        """Whether training gives each node its own noise, so that no two stay alike."""
        return self.drops_out

    def training_logits(self, batch: Samples) -> Tensor:
        if not batch.task.batched and self._has_fixed_messages(batch):
            return self._from_sums(batch)
        mergeable = batch.task.batched and not self.is_noisy(batch)
        rows = merged(batch, self.depth) if mergeable else None
        if rows is None:
            return self.forward(batch)
        h = self._embed(self.project(rows.features), rows.blocks, rows.counts)
        return self.readout.forward(h, rows.samples)

    def _has_fixed_messages(self, batch: Samples) -> bool:
        graph = batch.graph
        dense = all(isinstance(p, Tensor) and not p.requires_grad for p in graph.features.parts)
        plain = graph.weight is None and graph.outside is None
        return dense and plain and isinstance(self.first, SumLayer) and self.depth > 1

    def _from_sums(self, batch: Samples) -> Tensor:
        """The first layer's messages are summed once. In a large graph it then needs no routes."""
        graph, first = batch.graph, cast(SumLayer, self.first)
        blocks = graph.blocks(self.depth - graph.large, self.readout.targets(batch))
        known, key = _sums.setdefault(batch, {}), (type(first), self.depth)
        if key not in known:
            x, targets = graph.features.dense(), None if graph.large else blocks[0].routes.targets
            known[key] = graph.mixed(lambda block: first.adjacency(block) @ x, targets)
        h = first.update(affine(known[key], first.weight, first.bias))
        return self.readout.forward(self._embed(h, [None, *blocks[1 - self.depth :]]), batch)

    def _embed(
        self, h: Tensor, blocks: Sequence[Block | None], counts: Sequence[Tensor] = ()
    ) -> Tensor:
        """`h` is the projection or, without a first block, the first layer's output."""
        for layer, block, finish, count in zip_longest(self.layers, blocks, self.finishes, counts):
            if block is not None:
                h = layer.mix(h, block) if layer is self.first else layer(h, block)
            h = h if finish is None else finish(h, count)
        return h

    def _streamed(self, h: Tensor, samples: Samples) -> Tensor:
        """Exact, layer by layer, with the messages of one slice of the nodes at a time."""
        for layer, finish in zip_longest(cast(Sequence[Layer], self.layers), self.finishes):
            z = h if layer is self.first else affine(h, layer.weight)
            targets = self.readout.targets(samples) if layer is self.layers[-1] else None
            h = samples.graph.mixed(partial(layer.mix, z), targets)
            h = h if finish is None else finish(h, None)
        return h
