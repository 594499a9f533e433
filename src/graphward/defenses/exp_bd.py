"""Exp-BD: a graph whose explanation is too good has a trigger, and the explanation is it."""

from dataclasses import replace
from typing import NamedTuple

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.models.model import Model
from graphward.ops.ragged import top_share
from graphward.scores.explainer import STEPS, edge_masks
from graphward.scores.saliency import class_scores
from graphward.tasks.samples import Samples


class Explanation(NamedTuple):
    edges: Tensor
    """A mask over the graph's pairs."""
    scores: Tensor
    """Fidelity less infidelity: `p(only those edges) − p(without them)`, for each graph."""


class ExpBD(Defense):
    """Deletes an input's most important edges where they alone explain its prediction."""

    name = "exp-bd"
    tasks = ("graph",)
    needs = ("trusted", "edge weights")
    paper = "Jiang and Li, arXiv 2209.02902, 2022"
    fidelity = (
        "A reconstruction from the GSD-BD paper's description. The explainer, GNNExplainer's edge"
        " mask, and the share of edges are ours."
    )

    share: float = Field(0.2, gt=0, lt=1)
    """Share of each graph's edges that its explanation holds."""
    quantile: float = Field(1, ge=0, le=1)
    """The threshold is this quantile of the trusted graphs' scores."""
    steps: PositiveInt = STEPS
    """Steps of the explainer."""

    def defend(self, case: Case) -> Defended:
        model = case.victim.requires_grad_(False)
        threshold = self.explain(model, case.trusted).scores.quantile(self.quantile)
        return Defended(model, ExplanationGuard(model, self, float(threshold)))

    @torch.no_grad()
    def explain(self, model: Model, graphs: Samples) -> Explanation:
        predicted = model.predict(graphs)
        apart = replace(graphs, y=predicted, owner=graphs.task.record_of(graphs))
        edges = top_share(edge_masks(model, apart, self.steps), graphs.pair_records, self.share)
        only, without = (
            class_scores(model.logits(graphs.on(graphs.graph.only(keep))), predicted, "probability")
            for keep in (edges, ~edges)
        )
        return Explanation(edges, only - without)


class ExplanationGuard(Guard):
    reach = 0

    def __init__(self, model: Model, settings: ExpBD, threshold: float) -> None:
        super().__init__()
        self.model = model
        self.settings = settings
        self.threshold = threshold

    def forward(self, samples: Samples) -> Samples:
        edges, scores = self.settings.explain(self.model, samples)
        flagged = (scores > self.threshold)[samples.pair_records]
        return samples.on(samples.graph.only(~(edges & flagged)))
