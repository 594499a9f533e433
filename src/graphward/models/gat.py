from typing import Self

import torch
import torch.nn.functional as F
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn

from graphward.models.model import Attention
from graphward.models.network import Layer, Layered, glorot
from graphward.ops.block import Block


class GATLayer(Layer):
    """Heads of `softmax_j(LeakyReLU(a·z_j + b·z_i))`, concatenated."""

    def __init__(self, inputs: int, outputs: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.weight = glorot(inputs, outputs)
        self.source = glorot(heads, outputs // heads)
        self.target = glorot(heads, outputs // heads)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.attention = Attention()

    def mix(self, z: Tensor, block: Block) -> Tensor:
        # One block-diagonal product scores every node, as source and as target, for every head.
        own_head = torch.eye(self.heads, device=z.device).unsqueeze(2)
        scorers = (torch.stack([self.source, self.target]).unsqueeze(1) * own_head).flatten(2)
        per_end = F.linear(z, scorers.flatten(0, 1)).view(-1, self.heads)
        scores = self.attention(F.leaky_relu(block.routes.ends @ per_end, 0.2))
        return block.attend(scores, z.view(len(z), self.heads, -1)).flatten(1) + self.bias


class GAT(Layered):
    """Graph attention network."""

    name = "gat"
    paper = "Veličković et al., ICLR 2018"
    fidelity = "Equal to PyG's GATConv in values and gradients. No dropout on the attention."

    heads: PositiveInt = 4
    """Attention heads of each hidden layer. They share its width."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.hidden % self.heads:
            nearest = max(1, round(self.hidden / self.heads)) * self.heads
            raise ValueError(
                f"{self.heads} heads cannot share width {self.hidden}; try hidden={nearest}"
            )
        return self

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return GATLayer(inputs, outputs, self.heads if hidden else 1)

    def footprint(self, nodes: int, edges: int, features: int) -> float:
        return (
            super().footprint(nodes, edges, features) + 60 * self.heads * (self.layers - 1) * edges
        )

    def activation(self) -> nn.Module:
        return nn.ELU()
