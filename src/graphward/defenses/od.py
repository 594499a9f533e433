"""Outlier detection (OD): cut off the nodes whose features an autoencoder rebuilds worst."""

from pydantic import Field, PositiveInt

from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.scores.outliers import Autoencoder
from graphward.tasks.samples import Samples

ROUNDING = 1 + 1e-5
"""A row's error varies by less with its batch, so rows at the threshold pass in every batch."""


class OutlierGuard(Guard):
    """Deletes every edge of a node whose error is above the threshold."""

    def __init__(self, autoencoder: Autoencoder, threshold: float) -> None:
        super().__init__()
        self.autoencoder = autoencoder
        self.threshold = threshold

    def forward(self, samples: Samples) -> Samples:
        graph = samples.graph
        outliers = graph.features.scored(self.autoencoder.errors) > self.threshold
        return samples.on(graph.keeping(~outliers[graph.edge_index].any(dim=0)))


class OD(Defense):
    """Deletes the edges of nodes whose features are outliers."""

    name = "od"
    tasks = ("node",)
    paper = "Zhang, Lin, Dai and Wang, Rethinking Graph Backdoor Attacks, KDD 2024"
    fidelity = (
        "Follows the authors' code, but fits on the training graph alone, and also filters every"
        " later input with the stored threshold. The autoencoder's widths stop at 128 and 64, it"
        " learns from 256 random rows in each step, and its output is linear for features outside"
        " [0, 1]."
    )

    share: float = Field(0.03, gt=0, lt=1)
    """Share of the training nodes, largest error first, that sets the threshold."""
    epochs: PositiveInt = 100
    """Steps of the autoencoder's training."""

    def defend(self, case: Case) -> Defended:
        features = case.data.graph.features
        autoencoder = Autoencoder.fit(features, self.epochs)
        errors = autoencoder.errors(features)
        passing = max(1, len(errors) - round(self.share * len(errors)))
        guard = OutlierGuard(autoencoder, ROUNDING * float(errors.kthvalue(passing).values))
        cleaned, suspects = guard(case.data), errors > guard.threshold
        return Defended(case.train(cleaned), guard, errors, suspects, cleaned)
