"""Hide the answer from a defense: the order and storage of its input say nothing."""

import copy
from dataclasses import replace

import torch
from torch import Tensor

from graphward.data.graph import Graph
from graphward.defenses.defense import Case
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.training.trainer import Trainer


def blind_case(data: Samples, split: Split, victim: Model, train: Trainer) -> tuple[Case, Tensor]:
    """The defense's input, and the record of `data` that each of its records is."""
    task, trusted = data.task, split.trusted
    order = torch.randperm(data.records)
    shuffled = task.select(data, order)
    graph = _anonymous(shuffled.graph, shuffled.graph.features.rebuilt())
    if not len(trusted) and not task.batched:
        trusted = shuffled[order[:0]].on(graph)
    elif trusted.graph is split.train.graph:
        # Beside the poisoned graph, the clean one would give the poison away.
        trusted = task.select(trusted.on(data.graph), order).labelled.on(graph)
    return Case(shuffled.on(graph), trusted, copy.deepcopy(victim), train), order


def blind_input(samples: Samples) -> Samples:
    """The same samples in the same order, with the nodes of their graph in random order."""
    order = torch.randperm(samples.graph.nodes)
    graph = samples.graph.subgraph(order)
    anchors = Anchors(samples.graph.renumbering(order)[samples.anchors.nodes], samples.anchors.ptr)
    y = torch.full_like(samples.y, -1)
    return replace(
        samples, graph=_anonymous(graph, graph.features), anchors=anchors.sorted(), y=y, owner=None
    )


def _anonymous(graph: Graph, features: Features) -> Graph:
    source, target = graph.edge_index
    ordered = graph.keeping((target * graph.nodes + source).argsort())
    return replace(ordered, features=features, ids=torch.arange(graph.nodes))
