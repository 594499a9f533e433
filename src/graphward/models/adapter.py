"""A user's PyG module behind the interface that every method uses."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphward.data.graph import Graph
from graphward.errors import InputError
from graphward.models.model import Model, Tap
from graphward.tasks.samples import Samples

Output = Literal["logits", "probabilities"]
INPUTS = {
    "x": "x",
    "edge_index": "edge_index",
    "edge_attr": "edge_attr",
    "edge_weight": "edge_weight",
    "edge_weights": "edge_weight",
    "batch": "batch",
    "batch_index": "batch",
    "data": "data",
}
FLOOR = 1e-30


class Adapter(Model):
    """Log-probabilities serve as logits, since a softmax leaves them as they are."""

    def __init__(self, module: nn.Module, per_graph: bool) -> None:
        super().__init__()
        self.module = module
        self.per_graph = per_graph
        self.inputs = _inputs(module)
        self.output: Output = "logits"
        self.maskable = False
        self.on_nodes: list[nn.Module] = []
        for layer in self.convolutions():
            # PyG's GNNExplainer leaves this a parameter, which would cut our masks' gradients.
            del layer._edge_mask
            layer._edge_mask = None
            if getattr(layer, "cached", False):  # It would keep the first graph that it saw.
                layer.cached = False
                for key in [key for key in vars(layer) if key.startswith("_cached")]:
                    setattr(layer, key, None)

    @property
    def core(self) -> nn.Module:
        return self.module

    @property
    def weighs_edges(self) -> bool:
        return self.maskable or (not self.convolutions() and "edge_weight" in self.inputs.values())

    def convolutions(self) -> list[Any]:
        from torch_geometric.nn import MessagePassing

        return [layer for layer in self.module.modules() if isinstance(layer, MessagePassing)]

    def hidden_layers(self) -> list[nn.Module]:
        return self.on_nodes if self.per_graph else self.on_nodes[:-1]

    def attention_taps(self) -> list[Tap]:
        from torch_geometric.nn import GATConv, GATv2Conv

        attending = [each for each in self.convolutions() if isinstance(each, GATConv | GATv2Conv)]
        return [layer.register_edge_update_forward_hook for layer in attending]

    def explore(self, probe: Samples) -> None:
        """Find out what it offers. A layer behind a pooling sees other nodes and edges."""

        def note(layer: nn.Module, inputs: object, output: object) -> None:
            fits = isinstance(output, Tensor) and output.shape[:-1] == (probe.graph.nodes,)
            self.on_nodes += [layer] * (fits and layer not in self.on_nodes)

        with ExitStack() as hooks:
            for layer in self.convolutions() or super().hidden_layers():
                hooks.enter_context(layer.register_forward_hook(note))
            self.call(probe.x, probe)
        self.maskable = bool(self.convolutions())
        halves = probe.x.new_full(probe.graph.pairs.shape[1:], 0.5)
        try:
            self.call(probe.x, probe.on(probe.graph.weighted(halves)))
        except AssertionError, RuntimeError, IndexError:
            self.maskable = False

    def classify(self, z: Tensor, samples: Samples) -> Tensor:
        scores = samples.task.from_module(self.call(z, samples), samples)
        if self.output == "logits":
            return scores if scores.shape[1] > 1 else F.pad(scores, (1, 0))
        p = scores if scores.shape[1] > 1 else torch.cat([1 - scores, scores], dim=1)
        return p.clamp_min(FLOOR).log()

    def call(self, x: Tensor, samples: Samples) -> Tensor:
        """What the module returns, as a matrix."""
        graph, batch = samples.graph, None
        if self.per_graph:  # PyG's pooling expects the graphs one after another, and no others.
            nodes, batch = samples.anchors.nodes, samples.anchors.owner
            graph, x = graph.subgraph(nodes), x.index_select(0, nodes)
        if graph.weight is not None and not (graph.weight.requires_grad and self.weighs_edges):
            graph = graph.keeping(graph.weight != 0)
        with self._weighted(graph) as weight:
            values = self._values(x, graph, batch, weight)
            given = {name: values[role] for name, role in self.inputs.items()}
            output = self.module(**{k: v for k, v in given.items() if v is not None})
        rows = len(samples) if self.per_graph else len(x)
        if not isinstance(output, Tensor) or output.dim() > 2 or 1 < rows != len(output):
            each = "graph in `batch`" if self.per_graph else "node"
            raise TypeError(f"it must return one matrix, with a row for each {each}")
        return output.reshape(rows, -1)

    def _values(
        self, x: Tensor, graph: Graph, batch: Tensor | None, weight: Tensor | None
    ) -> dict[str, Any]:
        from torch_geometric.data import Batch, Data

        attributes = graph.edge_attr
        if attributes is not None and attributes.numel() == len(attributes):
            weight = attributes.flatten().float() * (1 if weight is None else weight)
        values = {"x": x, "edge_index": graph.edge_index, "edge_attr": attributes, "batch": batch}
        data = (Data if batch is None else Batch)(**values, edge_weight=weight)
        if batch is not None:
            data.ptr = F.pad(batch.bincount().cumsum(0), (1, 0))
        if weight is None and "edge_weight" in self.inputs.values():
            weight = x.new_ones(len(graph.edges))
        return values | {"edge_weight": weight, "data": data}

    @contextmanager
    def _weighted(self, graph: Graph) -> Iterator[Tensor | None]:
        """Scale the messages through PyG's hooks, which reach layers that take no edge weights."""
        from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

        weight = graph.weight
        if weight is None or (not weight.requires_grad and bool((weight == 1).all())):
            yield None
        elif not self.maskable:
            yield weight
        else:
            set_masks(self.module, weight, graph.edge_index, apply_sigmoid=False)
            try:
                yield None
            finally:
                clear_masks(self.module)


def _inputs(module: nn.Module) -> dict[str, str]:
    """What to pass for each of its parameters: by name or, for the first two, by position."""
    parameters = [
        parameter
        for parameter in inspect.signature(module.forward).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    if len(parameters) == 1 and parameters[0].name != "x":
        return {parameters[0].name: "data"}
    inputs = dict(zip((p.name for p in parameters), ("x", "edge_index"), strict=False))
    inputs |= {p.name: INPUTS[p.name] for p in parameters if p.name in INPUTS}
    for parameter in parameters:
        if parameter.name not in inputs and parameter.default is parameter.empty:
            raise InputError(
                f'{type(module).__name__}.forward needs "{parameter.name}". It may take x,'
                " edge_index, edge_attr, edge_weight and batch, or one Data."
            )
    return inputs
