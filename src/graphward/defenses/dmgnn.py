"""DMGNN: find the few edges whose loss changes a prediction, and delete them."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.defenses.denoiser import Denoiser, noisy, non_edges
from graphward.models.model import Model
from graphward.ops.ragged import top_share
from graphward.scores.margins import margins
from graphward.tasks.samples import Samples
from graphward.training.trainer import TrainSettings, fit

CUTS = 5
"""The deletion budget is tried in this many equal steps."""


class DMGNN(Defense):
    """Denoises inputs into counterfactuals, and uses those of the suspected class."""

    name = "dmgnn"
    tasks = ("graph",)
    needs = ("trusted", "edge weights")
    paper = "Sui et al., Detecting and Mitigating Backdoor Attacks in GNNs, arXiv 2410.14105, 2024"
    fidelity = (
        "A reconstruction from the abstract and the GSD-BD paper's description: the noise, the"
        " denoiser, its loss, the deletion budget and the estimate of the target class are ours."
    )

    max_noise: float = Field(0.3, gt=0, lt=1)
    """Largest chance that noise flips a pair."""
    hidden: PositiveInt = 64
    """The denoiser's width."""
    epochs: PositiveInt = 10
    """The denoiser's passes over the training graphs."""
    weight: NonNegativeFloat = 0.1
    """Weight of changing the prediction, against 1 for restoring the graph."""
    draws: PositiveInt = 20
    """Noisy copies from which each input's edges are ranked."""
    share: float = Field(0.2, gt=0, le=1)
    """Most of a graph's edges that may be deleted."""
    confidence: float = Field(0.9, gt=0, lt=1)
    """Probability that another class must reach in a counterfactual."""

    def defend(self, case: Case) -> Defended:
        model, data = case.victim.requires_grad_(False), case.data
        settings = TrainSettings(epochs=self.epochs, batch_size=64, weight_decay=0)
        denoiser = Denoiser(data.graph.features.width, self.hidden)
        fit(denoiser, data, settings, lambda d, batch: self.loss(d, model, batch))
        guard = CounterfactualGuard(model, denoiser, self)

        predicted, found = model.predict(data), guard.found(data)
        usual = _rates(model.predict(case.trusted), guard.found(case.trusted), data.classes)
        guard.target = int((_rates(predicted, found, data.classes) - usual).argmax())
        return Defended(model, guard, suspects=found & (predicted == guard.target))

    def loss(self, denoiser: Denoiser, model: Model, graphs: Samples) -> Tensor:
        """Restore the graph, but for edges whose loss moves it out of its predicted class."""
        edges = graphs.graph.pairs
        absent = non_edges(graphs, graphs.pair_records.bincount(minlength=len(graphs)))
        odds = denoiser(noisy(graphs, self.max_noise), torch.cat([edges, absent], dim=1))
        real = torch.arange(len(odds)) < edges.shape[1]
        restored = model(graphs.on(graphs.graph.weighted(odds[real].sigmoid())))
        stays = F.softplus(margins(restored, model.predict(graphs))).mean()
        return (
            F.binary_cross_entropy_with_logits(odds, real.float()).nan_to_num()
            + self.weight * stays
        )


class CounterfactualGuard(Guard):
    reach = 0
    target: int

    def __init__(self, model: Model, denoiser: Denoiser, settings: DMGNN) -> None:
        super().__init__()
        self.model = model
        self.denoiser = denoiser
        self.settings = settings

    def forward(self, samples: Samples) -> Samples:
        suspected = (self.model.predict(samples) == self.target)[samples.pair_records]
        return samples.on(samples.graph.only(~(self.deletions(samples) & suspected)))

    def found(self, graphs: Samples) -> Tensor:
        """A mask of the graphs that have a counterfactual."""
        return graphs.pair_records[self.deletions(graphs)].bincount(minlength=len(graphs)) > 0

    @torch.no_grad()
    def deletions(self, graphs: Samples) -> Tensor:
        """A mask over the pairs: in each graph the fewest that make a counterfactual, or none."""
        settings, graph, owner = self.settings, graphs.graph, graphs.pair_records
        doubt = torch.zeros(len(owner))
        for _ in range(settings.draws):
            doubt += 1 - self.denoiser(noisy(graphs, settings.max_noise), graph.pairs).sigmoid()
        predicted = self.model.predict(graphs).unsqueeze(1)
        deleted = torch.zeros_like(owner, dtype=torch.bool)
        for step in range(CUTS, 0, -1):
            cut = top_share(doubt, owner, settings.share * step / CUTS)
            p = self.model.logits(graphs.on(graph.only(~cut))).softmax(dim=1)
            flipped = p.scatter(1, predicted, 0).amax(dim=1) >= settings.confidence
            deleted = torch.where(flipped[owner], cut, deleted)
        return deleted


def _rates(predicted: Tensor, found: Tensor, classes: int) -> Tensor:
    """For each predicted class, the share of its graphs that have a counterfactual."""
    counts = predicted.bincount(minlength=classes)
    return predicted[found].bincount(minlength=classes) / counts.clamp_min(1)
