"""What a node classifier makes of every node in a graph."""

from dataclasses import replace

import torch
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.models.model import Model
from graphward.scores.margins import recording
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples


def node_outputs(model: Model, samples: Samples) -> tuple[Tensor, Tensor]:
    """Each node's logits and its last hidden embedding; without hidden layers, the logits twice."""
    nodes = samples.graph.edges.routes.targets  # Always one tensor, so its routes are built once.
    anchors = Anchors(nodes, torch.arange(len(nodes) + 1, device=nodes.device))
    everyone = replace(samples, anchors=anchors, y=torch.full_like(nodes, UNLABELLED), owner=None)
    with recording(model.hidden_layers()[-1:]) as outputs:
        logits = model.forward(everyone)
    return logits, outputs[-1] if outputs else logits
