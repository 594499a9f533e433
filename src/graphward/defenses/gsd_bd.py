"""GSD-BD: find the graphs with outsized margins, and distil shallow layers' margins into them."""

import math
from copy import deepcopy
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from graphward.defenses.defense import Case, Defended, Defense
from graphward.models.model import Model
from graphward.scores.margin_filter import MarginFilter
from graphward.scores.margins import Heads, Probes, margins, shared_head
from graphward.tasks.samples import Samples
from graphward.training.trainer import classification_loss, fit


class GSDBD(Defense):
    """Makes suspect graphs' deep margins follow their shallow ones."""

    name = "gsd-bd"
    tasks = ("graph",)
    needs = ("trusted", "layers")
    paper = "Defending GNNs Against Backdoor Attacks via Symmetry-Aware Graph Self-Distillation"
    fidelity = (
        "Follows the paper's equations, in the reading that worked best where they are open or fail"
        " when read literally: N = 1, probes for shallow logits, signed margins, the first layer as"
        " a fixed teacher, one square for each graph, and clipped gradients. It fine-tunes on the"
        " training graphs only. Each literal reading is a setting."
    )

    significance: float = Field(0.05, gt=0, lt=1)
    """θ: a graph whose p-value is below this is a suspect."""
    draws: Literal["one", "trusted", "all"] = "one"
    """N in Equation 8: 1, or the number of trusted or of training graphs."""
    heads: Literal["probe", "shared"] = "probe"
    """A shallow layer's logits: from a probe fitted on the trusted graphs, or the final head."""
    margin: Literal["signed", "hinge"] = "signed"
    """That of the class first predicted, or Equation 7's, of whichever class leads."""
    supervisor: Literal["first", "shallow", "rise", "largest"] = "first"
    """l*: `largest` is Equation 9; `shallow` bars the last layer; `rise` precedes the top rise."""
    teacher: Literal["fixed", "live"] = "fixed"
    """SG in Equation 10: the supervisory layer's first margins, or the previous layer's now."""
    square: Literal["each", "sum"] = "each"
    """Equation 10 squares each graph's difference, or their sum."""
    weight: NonNegativeFloat = math.exp(-2)
    """λ in Equation 12. At 0 it only fine-tunes on the graphs that are not suspects."""
    frozen: bool = True
    """Keep batch normalisation's statistics."""
    epochs: PositiveInt = 10
    """Passes over the training graphs."""
    learning_rate: PositiveFloat = 0.001
    """Adam's first step size."""
    clip: PositiveFloat | None = 1
    """A longer gradient is scaled down to this length."""

    def defend(self, case: Case) -> Defended:
        model, data = case.victim, case.data
        draws = {"one": 1, "trusted": len(case.trusted), "all": len(data)}[self.draws]
        screen = MarginFilter.fit(deepcopy(model), case.trusted, self.significance, draws)
        p_values = screen.p_values(data)
        named = p_values < self.significance
        if 0 < named.sum() < len(data) - 1:
            heads = Probes.fit(model, case.trusted) if self.heads == "probe" else shared_head
            distil = Distillation(self, heads, model, data.without(~named))
            schedule = self.model_dump(include={"epochs", "learning_rate", "clip"})
            fit(
                model,
                data.without(named),
                case.train.settings.changed(**schedule),
                lambda m, batch: classification_loss(m, batch) + self.weight * distil(m),  # Eq. 12
                self.frozen,
            )
        return Defended(model, scores=-p_values, suspects=named, screen=screen)


class Distillation:
    def __init__(self, settings: GSDBD, heads: Heads, model: Model, suspects: Samples) -> None:
        self.settings = settings
        self.heads = heads
        self.suspects = suspects
        self.classes = model.predict(suspects) if settings.margin == "signed" else None
        with torch.no_grad():
            before = torch.stack(self.margins(model))
        self.supervisor = supervisory_layer(before.sum(dim=1), settings.supervisor)
        self.taught = before[self.supervisor]

    def margins(self, model: Model) -> list[Tensor]:
        return [margins(logits, self.classes) for logits in self.heads(model, self.suspects)]

    def __call__(self, model: Model) -> Tensor:
        """Equation 10."""
        layers = self.margins(model)[self.supervisor :]
        fixed = self.settings.teacher == "fixed"
        gaps = [deep - (self.taught if fixed else low.detach()) for low, deep in pairwise(layers)]
        if self.settings.square == "sum":
            gaps = [gap.sum() for gap in gaps]
        return sum((gap.square().sum() for gap in gaps), torch.zeros(())) / len(self.suspects)


def supervisory_layer(totals: Tensor, rule: str) -> int:
    """Equation 9, from each layer's total margin. Layers count from 0."""
    if rule == "first" or len(totals) < 2:
        return 0
    scores = {"largest": totals, "shallow": totals[:-1], "rise": totals.diff()}[rule]
    return int(scores.argmax())
