"""Small inputs that several test files share."""

from functools import cache

import torch

from graphward.data.dataset import Dataset
from graphward.data.sources import locate
from graphward.experiments.plan import make_plan
from graphward.experiments.stages import Stages
from graphward.experiments.trial import Trial
from graphward.settings import by_section
from graphward.tasks import TASKS

SMALL = {"dataset.nodes": 400, "dataset.features": 16, "dataset.classes": 3, "train.epochs": 40}
SMALL_GRAPHS = {
    "model.hidden": 16,
    "model.layers": 3,
    "train.epochs": 30,
    "train.batch_size": 64,
    "train.learning_rate": 0.01,
    "split.trusted": 0.1,
    "split.test": 0.3,
}
STAGES = Stages()


def random_nodes(nodes=30, edges=60, features=12, classes=3, density=0.25):
    """Every node of a random graph as a labelled sample. The last node has no edges."""
    x = torch.randn(nodes, features) * (torch.rand(nodes, features) < density)
    edge_index = torch.randint(nodes - 1, (2, edges))
    dataset = Dataset.of("random", x, edge_index, torch.arange(nodes) % classes)
    return TASKS["node"].everything(dataset)


def random_graphs(sizes=(5, 2, 9, 1, 7, 6), kinds=3, classes=2):
    """Random graphs with one-hot features, each a labelled sample."""
    sizes = torch.tensor(sizes)
    starts = sizes.cumsum(0) - sizes
    edges = [start + torch.randint(n, (2, 2 * n)) for start, n in zip(starts, sizes, strict=True)]
    x = torch.eye(kinds)[torch.randint(kinds, (sizes.sum(),))]
    labels = torch.arange(len(sizes)) % classes
    return TASKS["graph"].everything(Dataset.of("random", x, torch.cat(edges, 1), labels, sizes))


@cache
def chains(count=300):
    """Paths like molecules. A graph's class decides which of two kinds of node is commoner."""
    generator = torch.Generator().manual_seed(0)
    sizes = torch.randint(10, 16, (count,), generator=generator)
    labels = torch.arange(count) % 2
    owner = torch.repeat_interleave(sizes)
    odds = torch.tensor([[0.6, 0.1, 0.29, 0.01], [0.1, 0.6, 0.29, 0.01]])[labels[owner]]
    x = torch.eye(4)[torch.multinomial(odds, 1, generator=generator).squeeze(1)]
    first = (owner.diff() == 0).nonzero().squeeze(1)
    return Dataset.of("chains", x, torch.stack([first, first + 1]), labels, sizes)


def graph_trial(attack=None, model="gin", defense=None, settings=None, seed=0):
    """On `chains`. Trials share their stages, so none may be changed."""
    sections = by_section(
        SMALL_GRAPHS | ({"threat.budget": 0.1} if attack else {}) | (settings or {})
    )
    plan = make_plan("digits", "graph", attack, model, defense, None, sections, "cpu")
    return Trial(plan, chains(), 0, seed, STAGES)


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
