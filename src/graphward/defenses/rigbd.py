"""RIGBD: find the nodes whose prediction hangs on a few edges, and train against their labels."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.data.graph import Graph
from graphward.defenses.defense import Case, Defended, Defense
from graphward.models.gcn import GCNLayer
from graphward.models.model import Model
from graphward.models.network import Layer, Layered
from graphward.ops.block import Block
from graphward.ops.sparse import Sparse
from graphward.scores.divergence import divergence
from graphward.scores.saliency import class_scores
from graphward.tasks.samples import Samples
from graphward.training.trainer import Trainer, TrainSettings


class RIGBD(Defense):
    """Unlearns the labels of nodes whose prediction swings when edges are dropped at random."""

    name = "rigbd"
    tasks = ("node",)
    paper = "Zhang et al., Robustness Inspired Graph Backdoor Defense, ICLR 2025"
    fidelity = (
        "Follows the authors' code and its bounded penalty, but infers the target class, as the"
        " paper does, where the code is told it and the true labels. The suspects really leave the"
        " cross-entropy, and the cut is not one short. The final model has the victim's"
        " architecture. It accuses some class even on clean data, and may pick the wrong one"
        " when a clean node swings most. Its detector has no self loops, so the features of a"
        " one-node trigger never reach the host, and such a trigger is missed."
    )

    rounds: PositiveInt = 20
    """K: how many times edges are dropped."""
    drop: float = Field(0.5, gt=0, lt=1)
    """β: the chance that an edge is dropped."""
    restore: bool = True
    """A node that is left with no incoming edge gets them all back."""
    detector_hidden: PositiveInt = 64
    """Width of the 2-layer GCN without self loops whose predictions are compared."""
    detector_epochs: PositiveInt = 1000
    """Epochs of that GCN."""
    epochs: PositiveInt = 400
    """Epochs of the final model."""

    def defend(self, case: Case) -> Defended:
        data = case.data
        schedule = TrainSettings(epochs=self.detector_epochs)
        detector = Trainer(LooplessGCN(hidden=self.detector_hidden), schedule)(data)
        scores = self.swings(detector, data)
        ranked = scores.argsort(descending=True, stable=True)
        ranked = ranked[data.y[ranked] != UNLABELLED]
        suspects = data.anchors.nodes[ranked[accused(data.y[ranked])]]
        train = replace(case.train, settings=case.train.settings.changed(epochs=self.epochs))
        model = train(data, partial(unlearning_loss, data.graph.ids[suspects]))
        return Defended(model, scores=scores, suspects=suspects)

    def swings(self, model: Model, data: Samples) -> Tensor:
        """`Σ_k KL(p ‖ p_k)` for each sample."""
        whole = model.logits(data)
        thin = (data.on(thinned(data.graph, self.drop, self.restore)) for _ in range(self.rounds))
        return torch.stack([divergence(whole, model.logits(each)) for each in thin]).sum(dim=0)


def thinned(graph: Graph, drop: float, restore: bool) -> Graph:
    """With each direction of each edge dropped at random."""
    kept = torch.rand(len(graph.edges)) >= drop
    if restore:
        kept |= (graph.keeping(kept).degree == 0)[graph.edge_index[1]]
    return graph.keeping(kept)


def accused(labels: Tensor) -> Tensor:
    """A mask of ranked labels: all before two in a row that differ from the first.

    Without such a pair, all that equal the first.
    """
    other = labels != labels[0]
    stops = (other[:-1] & other[1:]).nonzero()
    return torch.arange(len(labels)) < stops[0] if len(stops) else ~other


def unlearning_loss(suspects: Tensor, model: Model, batch: Samples) -> Tensor:
    """The others' mean cross-entropy, plus the mean probability of the suspects' labels."""
    named = torch.isin(batch.graph.ids[batch.anchors.nodes], suspects)
    # With its number as its label, each sample says whether a sampled model drew it.
    numbers = torch.arange(len(batch), device=batch.y.device)
    logits, drawn, weight = model.estimate(replace(batch, y=numbers))
    log_p = class_scores(logits, batch.y[drawn], "log-probability")
    share = torch.where(named, named.sum(), (~named).sum()) / len(batch)
    losses = torch.where(named[drawn], log_p.exp(), -log_p) / share[drawn]
    return (losses if weight is None else losses * weight).mean()


_adjacencies: WeakKeyDictionary[Block, Sparse] = WeakKeyDictionary()


class LooplessLayer(GCNLayer):
    """`D^-½ A D^-½ H W + b`: a node is judged by its neighbours alone."""

    def adjacency(self, block: Block) -> Sparse:
        if block not in _adjacencies:
            routes, layout = block.routes, block.routes.layout
            scale = torch.where(block.degree > 0, block.degree.rsqrt(), 0)[routes.sources]
            values = block.summed.values * scale[layout.col] * scale[routes.own]
            _adjacencies[block] = Sparse(layout, values.index_fill_(0, layout.ptr[1:] - 1, 0))
        return _adjacencies[block]


class LooplessGCN(Layered):
    def layer(self, inputs: int, outputs: int, hidden: bool) -> Layer:
        return LooplessLayer(inputs, outputs)
