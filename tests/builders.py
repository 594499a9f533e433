"""Small inputs that several test files share."""

from functools import cache

import torch

from graphward.data.dataset import Dataset
from graphward.data.sources import locate
from graphward.experiments.plan import by_section, make_plan
from graphward.experiments.trial import Trial
from graphward.tasks import TASKS

SMALL = {"dataset.nodes": 400, "dataset.features": 16, "dataset.classes": 3, "train.epochs": 40}


def random_nodes(nodes=30, edges=60, features=12, classes=3, density=0.25):
    """Every node of a random graph as a labelled sample. The last node has no edges."""
    x = torch.randn(nodes, features) * (torch.rand(nodes, features) < density)
    edge_index = torch.randint(nodes - 1, (2, edges))
    dataset = Dataset.of("random", x, edge_index, torch.arange(nodes) % classes)
    return TASKS["node"].everything(dataset)


@cache
def loaded(name, task, settings=()):
    return locate(name, dict(settings)).load(task)


def trial(
    attack=None, model="gcn", defense=None, data="synthetic", task="node", seed=0, settings=None
):
    sections = by_section((SMALL if data == "synthetic" else {}) | (settings or {}))
    plan = make_plan(data, task, attack, model, defense, None, sections, "cpu")
    dataset = loaded(data, task, tuple(sections["dataset"].items()))
    target = plan.task.classes(dataset).index(plan.task.targets(dataset)[0])
    return Trial(plan, dataset, target, seed)


def edge_set(graph):
    return set(map(tuple, graph.edge_index.T.tolist()))
