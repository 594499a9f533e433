"""Prune: delete the edges between unlike nodes, in training and in every later input."""

from pydantic import Field

from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.tasks.samples import Samples


class SimilarityGuard(Guard):
    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold

    def forward(self, samples: Samples) -> Samples:
        graph = samples.graph
        return samples.on(graph.keeping(graph.features.cosines(graph.edge_index) > self.threshold))


class Prune(Defense):
    """Deletes edges whose ends have unlike features."""

    name = "prune"
    tasks = ("node",)
    paper = "Dai et al., Unnoticeable Backdoor Attacks on Graph Neural Networks, WWW 2023"
    fidelity = (
        "Follows the authors' code, but prunes clean test inputs too, and by default takes the"
        " threshold from the data instead of one per dataset."
    )

    share: float = Field(0.1, gt=0, lt=1)
    """Share of the training edges, least similar first, that sets the threshold."""
    threshold: float | None = Field(None, ge=-1, le=1)
    """Delete edges whose cosine is at most this, whatever their share."""

    def defend(self, case: Case) -> Defended:
        guard = SimilarityGuard(
            self._threshold(case.data) if self.threshold is None else self.threshold
        )
        pruned = guard(case.data)
        return Defended(case.train(pruned), guard, data=pruned)

    def _threshold(self, data: Samples) -> float:
        cosines = data.graph.features.cosines(data.graph.pairs)
        count = round(self.share * len(cosines))
        return float(cosines.kthvalue(count).values) if count else -1.0
