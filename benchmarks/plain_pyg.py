"""The baseline: the same models as PyG's tutorials write them, on dense features."""

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv, global_add_pool

HIDDEN = 32
HEADS = 4


def conv(name, inputs, outputs, hidden, heads):
    if name == "gcn":
        return GCNConv(inputs, outputs)
    if name == "gat":
        return GATConv(inputs, outputs // heads, heads)
    if name == "sage":
        return SAGEConv(inputs, outputs)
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


def train_on_links(name, x, edge_index, epochs):
    """Non-edges are random pairs: `negative_sampling` would only make the baseline slower."""
    model = NodeModel(name, x.shape[1], HIDDEN)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    linked = edge_index[:, edge_index[0] < edge_index[1]]
    y = torch.tensor([1.0, 0.0]).repeat_interleave(linked.shape[1])
    for _ in range(epochs):
        optimiser.zero_grad()
        one, other = torch.cat([linked, torch.randint_like(linked, len(x))], dim=1)
        z = model(x, edge_index)
        F.binary_cross_entropy_with_logits((z[one] * z[other]).sum(dim=1), y).backward()
        optimiser.step()
    return model.eval()


class GraphModel(nn.Module):
    def __init__(self, name, features, classes, hidden, layers, mean_size):
        super().__init__()
        widths = [features] + [hidden] * (layers - 1)
        self.convs = nn.ModuleList(conv(name, width, hidden, hidden, HEADS) for width in widths)
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in widths)
        self.head = nn.Linear(hidden, classes)
        self.mean_size = mean_size

    def forward(self, x, edge_index, batch):
        for layer, norm in zip(self.convs, self.norms, strict=True):
            x = F.relu(norm(layer(x, edge_index)))
        return self.head(global_add_pool(x, batch) / self.mean_size)


def data_list(graphs):
    parts = (graphs.task.select(graphs, number) for number in torch.arange(len(graphs))[:, None])
    return [Data(x=part.x, edge_index=part.edge_index, y=part.y) for part in parts]


def train_on_graphs(name, graphs, hidden, layers, settings):
    classes = max(int(graph.y) for graph in graphs) + 1
    mean_size = sum(graph.num_nodes for graph in graphs) / len(graphs)
    model = GraphModel(name, graphs[0].num_features, classes, hidden, layers, mean_size)
    optimiser = torch.optim.Adam(model.parameters(), weight_decay=settings.weight_decay)
    loader = DataLoader(graphs, settings.batch_size, shuffle=True)
    for epoch in range(settings.epochs):
        optimiser.param_groups[0]["lr"] = settings.rate(epoch)
        for batch in loader:
            optimiser.zero_grad()
            F.cross_entropy(model(batch.x, batch.edge_index, batch.batch), batch.y).backward()
            optimiser.step()
    return model.eval()
