from torch import Tensor, nn

from graphward.models.network import Layer, Layered, SumLayer
from graphward.ops.block import Block
from graphward.ops.dense import affine
from graphward.ops.sparse import Sparse


class GINLayer(SumLayer):
    """`MLP((A + I) H)`, with a 2-layer MLP whose first map is `weight`."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        first = nn.Linear(inputs, hidden)
        self.weight = nn.Parameter(first.weight.detach().T.contiguous())
        self.bias = first.bias
        self.second = nn.Linear(hidden, outputs)

    def adjacency(self, block: Block) -> Sparse:
        return block.summed

    def update(self, h: Tensor) -> Tensor:
        return affine(h.relu_(), self.second.weight.T, self.second.bias)


class GIN(Layered):
    """Graph isomorphism network, with a 2-layer MLP in each layer."""

    name = "gin"
    paper = "Xu et al., ICLR 2019"
    fidelity = "Equal to PyG's GINConv with ε = 0 in values and gradients."

    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return GINLayer(inputs, self.hidden, outputs)
