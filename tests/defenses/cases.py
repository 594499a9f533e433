"""Small cases for the node defenses."""

import torch

from graphward.data.dataset import Dataset
from graphward.defenses.defense import Case
from graphward.models.gcn import GCN
from graphward.tasks import TASKS
from graphward.training.trainer import Trainer, TrainSettings


def case_of(data, architecture=None, epochs=5):
    train = Trainer(architecture or GCN(hidden=8), TrainSettings(epochs=epochs))
    return Case(data, data[torch.arange(0)], train(data), train)


def nodes_of(x, edges, y=None):
    y = torch.arange(len(x)) % 2 if y is None else y
    return TASKS["node"].everything(Dataset.of("given", x, torch.tensor(edges).T, y))


def adjacency(graph):
    """Dense, with a row for each edge's target."""
    source, target = graph.edge_index
    return torch.zeros(graph.nodes, graph.nodes).index_put_((target, source), torch.tensor(1.0))
