"""Degree pruning: the best-connected nodes of the training graph each lose a few edges."""

from typing import Literal

import torch
from pydantic import Field, PositiveInt

from graphward.defenses.cutting import cut
from graphward.defenses.defense import Case, Defended, Defense
from graphward.ops.ragged import ranks, top_share


class DegreePrune(Defense):
    """Deletes a few edges of each node of high degree."""

    name = "degree-prune"
    tasks = ("node",)
    paper = "The Ba-Logic paper, Appendix A.6"
    fidelity = (
        "Follows the paper's description, which does not say which edges go. Degrees are taken"
        " before any deletion, and ties fall at random. Test inputs are not filtered."
    )

    share: float = Field(0.05, gt=0, le=1)
    """Share of the nodes, highest degree first, that lose edges."""
    edges: PositiveInt = 1
    """How many of its edges each of them gives up."""
    choice: Literal["unlike", "random"] = "unlike"
    """Those to the neighbours with the least similar features, or any."""

    def defend(self, case: Case) -> Defended:
        graph = case.data.graph
        hubs = top_share(graph.degree, torch.zeros_like(graph.ids), self.share)
        candidates = hubs[graph.edge_index[1]].nonzero().squeeze(1)
        ends = graph.edge_index[:, candidates]
        unlike = self.choice == "unlike"
        scores = -graph.features.cosines(ends) if unlike else torch.rand(len(candidates))
        pruned = cut(case.data, candidates[ranks(scores, ends[1]) < self.edges])
        return Defended(case.train(pruned), data=pruned)
