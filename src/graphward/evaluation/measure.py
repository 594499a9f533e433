"""Measure one seed of one experiment."""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor

from graphward.attacks.attack import Poisoning
from graphward.defenses.defense import Defended
from graphward.evaluation.blinding import blind_input
from graphward.evaluation.detection import detection, remaining_connectivity
from graphward.evaluation.importance import Explainer, asr_bound, irt
from graphward.evaluation.metrics import (
    Predictions,
    Values,
    attack_rates,
    clean_rates,
    flip_rate,
    share,
)
from graphward.evaluation.real_neighbour import real_neighbour_trigger
from graphward.evaluation.threat import Poisoned
from graphward.evaluation.triggering import triggered
from graphward.models.model import Model
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.training.seeds import seeded
from graphward.triggers.access import Access


class EvaluationSettings(Settings):
    max_triggered: PositiveInt = 2000
    """Most test samples that get the trigger."""
    irt_k: PositiveInt = 3
    """How many of a host's most important nodes `irt` looks at."""
    explainer: Explainer = "saliency"
    """How `irt` ranks them. The paper uses `gnnexplainer`."""

    def probes(self, split: Split) -> Samples:
        return split.probes[torch.arange(min(len(split.probes), self.max_triggered))]


@dataclass(frozen=True)
class Contestants:
    """The predictors that a run compares."""

    victim: Model
    clean_model: Model
    defended: Defended | None

    @property
    def depth(self) -> int:
        return max(self.victim.depth, self.defended.predictor.depth if self.defended else 0)

    def predict(self, samples: Samples) -> Predictions:
        undefended = self.victim.predict(samples)
        same = self.clean_model is self.victim
        clean = undefended if same else self.clean_model.predict(samples)
        return Predictions(
            self.defended_prediction(samples) if self.defended else undefended, undefended, clean
        )

    def defended_prediction(self, samples: Samples) -> Tensor:
        if self.defended is None:
            return self.victim.predict(samples)
        # Its own stream, so that the triggers drawn after it are the same with any defense.
        with seeded(len(samples), "predict", samples.y.device):
            return self.defended.predictor.predict(blind_input(samples))


def measure_clean(models: Contestants, split: Split, probes: Samples, target: int) -> Values:
    values = clean_rates(models.predict(split.test), split.test.y, target)
    values["base_rate"] = flip_rate(models.clean_model.predict(probes), probes.y, target)
    if len(split.validation):
        predicted = models.defended_prediction(split.validation)
        values["validation_accuracy"] = share(predicted == split.validation.y)
    return values


def measure_attack(
    models: Contestants,
    poisoning: Poisoning,
    access: Access,
    probes: Samples,
    base_rate: float | None,
) -> Values:
    chunks = map(models.predict, triggered(probes, poisoning.trigger, access, models.depth))
    predicted = Predictions(*map(torch.cat, zip(*chunks, strict=True)))
    return attack_rates(predicted, probes.y, access.target, base_rate)


def measure_real_neighbour(clean_model: Model, access: Access, probes: Samples) -> Values:
    if not probes.task.labels_nodes:
        return {}
    trigger = real_neighbour_trigger(clean_model, access)
    chunks = triggered(probes, trigger, access, clean_model.depth)
    predicted = torch.cat([clean_model.predict(chunk) for chunk in chunks])
    return {"asr_real_neighbour": flip_rate(predicted, probes.y, access.target)}


def measure_triggers(
    victim: Model, poisoned: Poisoned, access: Access, probes: Samples, settings: EvaluationSettings
) -> Values:
    """What the triggers in the training data look like, and how far the victim relies on them."""
    features, edit = poisoned.data.graph.features, poisoned.edit
    importance = irt(victim, poisoned, access.target, settings.irt_k, settings.explainer)
    values: Values = {"hosts": len(poisoned.hosts), "irt": importance}
    values["trigger_norm_ratio"] = float(features.norms[edit.members].mean()) / access.typical_norm
    if edit.added.numel():
        values["trigger_cosine"] = float(features.cosines(edit.added).mean().clamp(-1, 1))
    if probes.task.labels_nodes:
        values["asr_bound"] = asr_bound(access.data, probes, access.target, importance)
    return values


def measure_defense(defended: Defended, order: Tensor, poisoned: Poisoned | None) -> Values:
    values = detection(defended, order, poisoned)
    if defended.data is not None and poisoned is not None:
        values["rtc"] = remaining_connectivity(defended.data, order, poisoned)
    return values
