"""The baseline: the same models as PyG's tutorials write them, on dense features."""

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import GATConv, GCNConv, GINConv

HIDDEN = 32
HEADS = 4


def conv(name, inputs, outputs, hidden, heads):
    if name == "gcn":
        return GCNConv(inputs, outputs)
    if name == "gat":
        return GATConv(inputs, outputs // heads, heads)
    return GINConv(nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs)))


class NodeModel(nn.Module):
    def __init__(self, name, features, classes):
        super().__init__()
        self.first = conv(name, features, HIDDEN, HIDDEN, HEADS)
        self.second = conv(name, HIDDEN, classes, HIDDEN, 1)
        self.activation = F.elu if name == "gat" else F.relu

    def forward(self, x, edge_index):
        h = F.dropout(self.activation(self.first(x, edge_index)), 0.5, self.training)
        return self.second(h, edge_index)


def train_on_nodes(name, x, edge_index, y, epochs):
    model = NodeModel(name, x.shape[1], int(y.max()) + 1)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    labelled = y >= 0
    for _ in range(epochs):
        optimiser.zero_grad()
        F.cross_entropy(model(x, edge_index)[labelled], y[labelled]).backward()
        optimiser.step()
    return model.eval()
