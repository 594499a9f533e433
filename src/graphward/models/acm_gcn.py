"""ACM-GCN: each node mixes a low-pass, a high-pass and an identity channel in its own way."""

import torch
from pydantic import Field
from torch import Tensor

from graphward.models.network import Layer, Layered, Network, glorot
from graphward.ops.block import Block
from graphward.ops.dropout import Dropout
from graphward.ops.features import Features
from graphward.ops.sparse import Sparse
from graphward.tasks.samples import Samples

CHANNELS = 3


class ACMLayer(Layer):
    """`weight` is `[W_L W_H W_I]`, and the filters are `Â = D⁻¹ (A + I)`, `I − Â` and `I`."""

    def __init__(self, inputs: int, outputs: int, relu_first: bool) -> None:
        super().__init__()
        self.relu_first = relu_first
        self.weight = glorot(inputs, CHANNELS * outputs)
        self.gate = glorot(CHANNELS, outputs)
        self.mixing = glorot(CHANNELS, CHANNELS)

    def mix(self, z: Tensor, block: Block) -> Tensor:
        width = self.gate.shape[1]
        z = z.relu() if self.relu_first else z
        low, smooth = (block.averaged @ z[:, : 2 * width]).chunk(2, dim=1)
        sharp, own = z[:, width:].index_select(0, block.routes.selves).chunk(2, dim=1)
        channels = torch.stack([low, sharp - smooth, own])
        channels = channels if self.relu_first else channels.relu_()
        gates = (channels @ self.gate.unsqueeze(2)).squeeze(2).sigmoid()
        shares = (self.mixing.T @ gates / CHANNELS).softmax(dim=0) * CHANNELS
        return (shares.unsqueeze(2) * channels).sum(dim=0)


class ACMGCN(Layered):
    """Adaptive channel mixing, for graphs in which neighbours differ."""

    name = "acm-gcn"
    tasks = ("node", "graph")
    paper = "Luan et al., Revisiting Heterophily for Graph Neural Networks, NeurIPS 2022"
    fidelity = (
        "Follows the authors' code, without its optional structure channel. The last layer keeps"
        " its ReLUs, so no dot product of embeddings is negative, and it cannot predict links."
    )

    input_dropout: float = Field(0, ge=0, lt=1)
    """Dropout on the features."""
    relu_first: bool = False
    """Apply each channel's ReLU before its filter: the ACMII variant."""

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return ACMLayer(inputs, outputs, self.relu_first)

    def build(self, data: Samples) -> Network:
        return ACMNetwork(self, data)


class ACMNetwork(Network):
    def __init__(self, settings: ACMGCN, data: Samples) -> None:
        super().__init__(settings, data)
        self.input_dropout = Dropout(settings.input_dropout)
        self.drops_out |= settings.input_dropout > 0

    def project(self, features: Features) -> Tensor:
        if self.training and self.input_dropout.rate:
            features = Features(tuple(map(self._dropped, features.parts)), features.order)
        return super().project(features)

    def _dropped(self, part: Sparse | Tensor) -> Sparse | Tensor:
        drop = self.input_dropout.forward
        return drop(part) if isinstance(part, Tensor) else Sparse(part.layout, drop(part.values))
