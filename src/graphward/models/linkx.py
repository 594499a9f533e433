"""LINKX: an MLP on a node's own features and on which nodes its neighbours are."""

import logging
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from graphward.data.edit import NEW_IDS
from graphward.models.model import Architecture, Model, Role
from graphward.models.network import glorot, squared_norms_before
from graphward.ops.dropout import Dropout
from graphward.ops.features import Features
from graphward.ops.hashing import scattered
from graphward.ops.ragged import locate
from graphward.tasks.samples import Samples

log = logging.getLogger(__name__)


class LINKX(Architecture):
    """Learns a vector for each node's identity, and never reads a neighbour's features."""

    name = "linkx"
    tasks = ("node", "link")
    paper = "Lim et al., Large Scale Learning on Non-Homophilous Graphs, NeurIPS 2021"
    fidelity = (
        "Equal to PyG's LINKX in values and gradients. A node that it was not trained on has a zero"
        " vector, as has every injected node at test time, so fresh trigger nodes cannot reach"
        " their host. A saved model knows a node only by its position in the data, and only if its"
        " features are still the same."
    )
    unfit: ClassVar[Mapping[Role, str]] = {
        "surrogate": "it never reads a neighbour's features, so it cannot guide a trigger.",
        "defended": "it knows nodes by their ids, and a defense sees them under new ones.",
    }

    layers: int = Field(2, ge=1, le=64)
    """Layers of the final MLP."""
    hidden: PositiveInt = 32
    """Width of the hidden layers."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout after each hidden layer of the final MLP."""

    def build(self, data: Samples) -> Model:
        return LINKXNetwork(self, data)


class LINKXNetwork(Model):
    """`MLP(ReLU(W [h_A ; h_X] + h_A + h_X))`, where `h_A` adds up the neighbours' vectors."""

    depth = 1
    per_node = ("ids", "marks", "vectors")

    def __init__(self, settings: LINKX, data: Samples) -> None:
        super().__init__()
        graph, hidden = data.graph, settings.hidden
        self.readout = data.task.readout(hidden, data)
        self.weight = glorot(graph.features.width, hidden)
        self.bias = nn.Parameter(torch.zeros(2, hidden))
        self.combine = nn.Linear(2 * hidden, hidden)
        self.final = nn.Sequential()
        for _ in range(settings.layers - 1):
            self.final.extend([nn.Linear(hidden, hidden), nn.ReLU(), nn.BatchNorm1d(hidden)])
            self.final.append(Dropout(settings.dropout))
        self.final.append(nn.Linear(hidden, self.readout.width))
        self.ids = nn.Buffer(graph.ids.clone())
        self.marks = nn.Buffer(_marks(graph.features, graph.ids.device))
        # Drawn last, so that the other weights do not depend on the number of nodes.
        self.vectors = nn.Parameter((2 * torch.rand(graph.nodes, hidden) - 1) / graph.nodes**0.5)

    def project(self, features: Features) -> Tensor:
        return features @ self.weight

    def squared_feature_norms(self, gradient: Tensor) -> Tensor:
        return squared_norms_before(self.weight, gradient)

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        graph = samples.graph
        linked = graph.blocks(1)[0].neighbours @ self._vectors_of(graph.ids) + self.bias[0]
        own = z + self.bias[1]
        h = self.final((self.combine(torch.cat([linked, own], dim=1)) + linked + own).relu_())
        targets = self.readout.targets(samples)
        return self.readout.forward(h if targets is None else h.index_select(0, targets), samples)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Keeps the saved vectors that belong to this data. Its other nodes start from zero."""
        ids, marks, vectors = (state_dict[key].to(getattr(self, key)) for key in self.per_node)
        place = locate(self.ids, ids)
        real, here = ids < NEW_IDS, place >= 0
        same = here & torch.isclose(marks, self.marks[place], rtol=1e-3, atol=1e-4)
        if changed := int((real & here & ~same).sum()):
            # Where most differ it is another graph, and the rest agree by chance.
            real &= 2 * changed < (real & here).sum()
            log.warning(
                "%d nodes are not those that LINKX was trained on; it treats %s as unknown.",
                *(changed, "them" if real.any() else "every node"),
            )
        table = torch.zeros_like(self.vectors).index_put_(
            (place[real & same],), vectors[real & same]
        )
        elsewhere = real & ~here
        self.ids = nn.Buffer(torch.cat([self.ids, ids[elsewhere]]))
        self.marks = nn.Buffer(torch.cat([self.marks, marks[elsewhere]]))
        self.vectors = nn.Parameter(torch.cat([table, vectors[elsewhere]]))
        own = {key: getattr(self, key) for key in self.per_node}
        return super().load_state_dict({**state_dict, **own}, strict, assign)

    def _vectors_of(self, ids: Tensor) -> Tensor:
        if len(ids) == len(self.ids) and self.training and torch.equal(ids, self.ids):
            return self.vectors
        place = locate(self.ids, ids)
        # A node injected at test time gets the same id as one that was injected for training.
        known = (place >= 0) & ((ids < NEW_IDS) | self.training)
        return self.vectors.index_select(0, place.clamp_min(0)) * known.unsqueeze(1)


def _marks(features: Features, device: torch.device) -> Tensor:
    """A number for each row, by which another row is unlikely to pass for it."""
    direction = scattered(torch.arange(features.width, device=device)) - 0.5
    return (features @ direction.unsqueeze(1)).detach().squeeze(1)
