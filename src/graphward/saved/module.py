"""A model behind its guard, as a module that takes what PyG's modules take."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn

from graphward.data.graph import Graph
from graphward.defenses.defense import Guard
from graphward.models.adapter import Adapter
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.saved.audits import Repair
from graphward.tasks.samples import Samples

PER_EDGE = ("edge_attr", "edge_weight")
TENSORS = ("x", "edge_index", "batch", "edge_label_index", *PER_EDGE)


def _usual(
    x: Tensor,
    edge_index: Tensor,
    batch: Tensor | None = None,
    edge_label_index: Tensor | None = None,
) -> None:
    """How a built-in model is called."""


class GuardedModule(nn.Module):
    """Called as your own module is, or with `x, edge_index, batch=None, edge_label_index=None`.

    The guard changes a copy of the features and the edges on their way to `module`.
    """

    report: Repair | None = None
    """What `repair` changed and measured."""

    def __init__(self, model: Model, guard: Guard, like: Samples, directed: bool) -> None:
        super().__init__()
        self.module, self.guard = model.core, guard
        self.task, self.classes, self.directed = like.task, like.classes, directed
        self.roles = model.inputs if isinstance(model, Adapter) else {key: key for key in TENSORS}
        self.signature = inspect.signature(_usual if self.module is model else self.module.forward)
        self.eval()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        call = self.signature.bind(*args, **kwargs)
        samples = self._samples(given := self._given(call.arguments))
        guarded = self.guard.forward(samples)
        if isinstance(self.module, Model):
            return self.module.forward(guarded)
        changed = _changes(given, samples.graph, guarded.graph)
        for name, role in self.roles.items():
            if role == "data":
                call.arguments[name] = copy.copy(call.arguments[name]).update(changed)
            elif role in changed:
                call.arguments[name] = changed[role]
        return self.module(*call.args, **call.kwargs)

    def flagged(self, *args: Any, **kwargs: Any) -> Tensor:
        """For the same arguments, a mask of the samples that seem to have a trigger."""
        arguments = self.signature.bind(*args, **kwargs).arguments
        return self.guard.flagged(self._samples(self._given(arguments)))

    def _given(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {role: arguments.get(name) for name, role in self.roles.items()}
        return {key: getattr(given.get("data"), key, given.get(key)) for key in TENSORS}

    def _samples(self, given: dict[str, Any]) -> Samples:
        features = Features((given["x"].to_dense().float(),))
        graph = Graph.of(features, given["edge_index"], self.directed)
        which = given["batch" if self.task.batched else "edge_label_index"]
        anchors = self.task.anchors_in(
            graph, given["edge_index"] if which is None and self.task.arity > 1 else which
        )
        return Samples(
            self.task, graph, anchors, graph.ids.new_full((len(anchors),), -1), self.classes
        )


def _changes(given: dict[str, Any], before: Graph, after: Graph) -> dict[str, Tensor]:
    """The caller's own tensors, whose edges may repeat or be loops, as the guard leaves them."""
    changed = {}
    if after.features is not before.features:
        changed["x"] = after.x.to(given["x"].dtype)
    if len(after.edges) < len(before.edges):
        (source, target), (start, end) = given["edge_index"], after.edge_index
        lost_one = after.degree < before.degree
        doubtful = (lost_one[target] & (source != target)).nonzero().squeeze(1)
        left = (start * after.nodes + end)[lost_one[end]]
        stays = torch.isin(source[doubtful] * after.nodes + target[doubtful], left)
        keep = torch.ones_like(source, dtype=torch.bool).index_copy_(0, doubtful, stays)
        changed["edge_index"] = given["edge_index"][:, keep]
        changed |= {key: given[key][keep] for key in PER_EDGE if given[key] is not None}
    return changed
