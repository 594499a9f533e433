"""Prune: delete the edges between unlike nodes, in training and in every later input."""

from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.data.graph import Graph
from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.errors import InputError
from graphward.ops.edges import pair_keys
from graphward.ops.hashing import scattered
from graphward.tasks.samples import Samples

ID_LIMIT = 1 << 31


class SimilarityGuard(Guard):
    """Deletes the edges whose cosine is below the threshold, and a random share of those at it."""

    def __init__(self, threshold: float, ties: float = 1) -> None:
        super().__init__()
        self.threshold = threshold
        self.ties = ties

    def forward(self, samples: Samples) -> Samples:
        return samples.on(samples.graph.keeping(~self.deletes(samples.graph)))

    def deletes(self, graph: Graph) -> Tensor:
        cosines = graph.features.cosines(graph.edge_index)
        drawn = scattered(pair_keys(graph.ids[graph.edge_index], ID_LIMIT)) < self.ties
        return (cosines < self.threshold) | ((cosines == self.threshold) & drawn)


class Prune(Defense):
    """Deletes edges whose ends have unlike features."""

    name = "prune"
    paper = "Dai et al., Unnoticeable Backdoor Attacks on Graph Neural Networks, WWW 2023"
    fidelity = (
        "Follows the authors' code, but prunes clean test inputs too. By default the threshold"
        " comes from the data, as in the GSD-BD paper, with ties broken at random."
    )

    share: float = Field(0.1, gt=0, lt=1)
    """Share of the training edges, least similar first, that sets the threshold."""
    threshold: float | None = Field(None, ge=-1, le=1)
    """Delete edges whose cosine is at most this, whatever their share."""

    def defend(self, case: Case) -> Defended:
        guard = self.guard(case.data.graph)
        pruned = guard(case.data)
        return Defended(case.train(pruned), guard, data=pruned)

    def guard(self, graph: Graph) -> SimilarityGuard:
        if self.threshold is not None:
            return SimilarityGuard(self.threshold)
        cosines = graph.features.cosines(graph.pairs)
        if not (count := round(self.share * len(cosines))):
            return SimilarityGuard(-torch.inf)
        threshold = cosines.kthvalue(count).values
        ties = (count - (cosines < threshold).sum()) / (cosines == threshold).sum()
        return SimilarityGuard(float(threshold), float(ties))


class PruneLD(Prune):
    """Prunes, and discards the label of every sample that lost an edge."""

    name = "prune-ld"
    fidelity = (
        "As `prune`. The GSD-BD paper moves the discarded graphs into the test set; here they are"
        " only left out, so that every defense has the same test set."
    )

    def defend(self, case: Case) -> Defended:
        data, guard = case.data, self.guard(case.data.graph)
        ends = data.edge_index[:, guard.deletes(data.graph)].unique()
        touched = data.anchors.owner[torch.isin(data.anchors.nodes, ends)]
        cleaned = replace(guard(data), y=data.y.index_fill(0, touched, UNLABELLED))
        if len(cleaned.labelled) < 2:
            raise InputError("prune-ld left no labelled samples to train on. Lower defense.share.")
        suspects = data.task.record_of(data)[ends].unique()
        return Defended(case.train(cleaned), guard, suspects=suspects, data=cleaned)
