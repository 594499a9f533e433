import torch
from torch import nn

from graphward.models.network import Layer, Layered, SumLayer, glorot
from graphward.ops.block import Block
from graphward.ops.sparse import Sparse


class GCNLayer(SumLayer):
    """`D^-½ (A + I) D^-½ H W + b`."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def adjacency(self, block: Block) -> Sparse:
        return block.normalised


class GCN(Layered):
    """Graph convolutional network."""

    name = "gcn"
    paper = "Kipf and Welling, ICLR 2017"
    fidelity = "Equal to PyG's GCNConv in values and gradients."

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return GCNLayer(inputs, outputs)
