"""Your own model: `graphward run --dataset digits --model examples/my_model.py:Net`."""

import torch
from torch_geometric.nn import SAGEConv


class Net(torch.nn.Module):
    """Plain PyG. The data gives the first two arguments, and `--set model.width=64` the third."""

    def __init__(self, in_channels, num_classes, width=32):
        super().__init__()
        self.first = SAGEConv(in_channels, width)
        self.second = SAGEConv(width, num_classes)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index).log_softmax(dim=1)
