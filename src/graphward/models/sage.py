"""GraphSAGE: `h_v W₁ + AGG φ(h_u) W₂ + b`, trained on a few neighbours of each node."""

from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from graphward.models.network import Layer, Layered, Network, glorot
from graphward.ops.block import Block
from graphward.ops.dense import affine
from graphward.ops.extremes import weighted_maxima
from graphward.tasks.samples import Samples

SAMPLING = (
    " Neighbours are drawn afresh in each step, without replacement, and prediction uses them all."
    " Embeddings are not scaled to unit length."
)


class MeanLayer(Layer):
    """`weight` is `[W₂ W₁]`: the mean commutes with `W₂`."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, 2 * outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def mix(self, z: Tensor, block: Block) -> Tensor:
        return (block.mean_and_own @ z.reshape(2 * len(z), -1)).add_(self.bias)


class PoolLayer(Layer):
    """`weight` is `[W_φ W₁]`, with `φ(h) = ReLU(h W_φ + b_φ)`. A sign of -1 takes the minimum."""

    def __init__(self, inputs: int, pooled: int, outputs: int, sign: int) -> None:
        super().__init__()
        self.sign = sign
        self.weight = glorot(inputs, pooled + outputs)
        self.pool_bias = nn.Parameter(torch.zeros(pooled))
        self.after_pool = glorot(pooled, outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def mix(self, z: Tensor, block: Block) -> Tensor:
        sent, own = z.tensor_split([len(self.pool_bias)], dim=1)
        messages = (sent + self.pool_bias).relu_()
        peaks = weighted_maxima(block.neighbours, messages if self.sign > 0 else -messages)
        pooled = affine(peaks, self.sign * self.after_pool, self.bias)
        return pooled + own.index_select(0, block.routes.selves)


class SAGE(Layered):
    """GraphSAGE, with the mean of the neighbours."""

    name = "sage"
    paper = "Hamilton, Ying and Leskovec, NeurIPS 2017"
    fidelity = "Equal to PyG's SAGEConv in values and gradients." + SAMPLING

    fanout: PositiveInt | None = 25
    """Most neighbours of a node that the last layer sees in training; `none` for all."""
    far_fanout: PositiveInt | None = 10
    """The same for each earlier layer."""

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return MeanLayer(inputs, outputs)

    def build(self, data: Samples) -> Network:
        return SAGENetwork(self, data)


class SAGEMax(SAGE):
    """GraphSAGE, with the maximum of each channel over the neighbours."""

    name = "sage-max"
    fidelity = (
        "The paper's pooling aggregator: equal in values and gradients to PyG's SAGEConv after a"
        " projection, which here has the hidden width." + SAMPLING
    )
    sign: ClassVar[int] = 1

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return PoolLayer(inputs, self.hidden, outputs, self.sign)


class SAGEMin(SAGEMax):
    """GraphSAGE, with the minimum of each channel over the neighbours."""

    name = "sage-min"
    sign = -1


class SAGENetwork(Network):
    def __init__(self, settings: SAGE, data: Samples) -> None:
        super().__init__(settings, data)
        self.fanouts = [settings.far_fanout] * (self.depth - 1) + [settings.fanout]

    def blocks(self, samples: Samples) -> list[Block]:
        edges = len(samples.graph.edges)
        return [
            block.thinned(fanout, edges) if fanout and self.training else block
            for block, fanout in zip(super().blocks(samples), self.fanouts, strict=True)
        ]

    def is_noisy(self, batch: Samples) -> bool:
        routes = batch.graph.edges.routes
        thins = any(fanout and len(routes.crowd(fanout).edge) for fanout in self.fanouts)
        return super().is_noisy(batch) or (self.training and thins)
