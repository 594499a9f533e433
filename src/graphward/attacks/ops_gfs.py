"""OPS-GFS: outlier poisoning with ground-truth feature suppression, and a cosine as the trigger."""

import math

import torch
from pydantic import Field, PositiveFloat, PositiveInt

from graphward.attacks.attack import Attack, Poisoning
from graphward.data.edit import Edit
from graphward.ops.features import Features
from graphward.scores.explainer import STEPS
from graphward.scores.odds import log_odds
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.triggers.access import Access
from graphward.triggers.allowances import Reach, WideTrigger
from graphward.triggers.guided import GuidedTrigger
from graphward.triggers.places import Places, importance
from graphward.triggers.sign_steps import Suppression
from graphward.triggers.trigger import shortened


class WaveSettings(Settings):
    amplitude: PositiveFloat = 0.5
    """Δ: the cosine's height, in lengths of a typical row."""
    period: PositiveFloat = 2
    """T: the cosine's period, in feature columns."""
    share: float | None = Field(0.3, gt=0, le=1)
    """Share of a graph's nodes that carry it, rounded up; `none` for `threat.trigger_size`."""
    explainer_steps: PositiveInt = STEPS
    """Steps of the explainer that ranks the nodes."""


class OPSGFS(Attack, WaveSettings, Suppression):
    """Adds a cosine to the least important nodes of the hardest hosts, and weakens the rest."""

    name = "ops-gfs"
    tasks = ("graph",)
    paper = "Guo, Tondi and Barni, A Temporal Chrominance Trigger, IEEE TDSC 2023"
    fidelity = (
        "It edits features only. It declares triggers of `share` of a graph's nodes in place of"
        " `threat.trigger_size`, and shifts of up to `epsilon` on the training hosts' other nodes."
        " A reconstruction of the Ba-Logic paper's graph form of a video attack: the cosine runs"
        " along the feature columns, hosts are those of lowest target probability, and the defaults"
        " are ours. Rows obey the norm limit."
    )

    def poison(self, access: Access) -> Poisoning:
        surrogate, target = access.surrogate(access.data), access.target
        odds = log_odds(surrogate.logits(access.data[access.pool]), target)
        hosts = access.pool[odds.topk(access.budget, largest=False).indices]
        wave = Wave(
            **{key: getattr(self, key) for key in WaveSettings.model_fields},
            size=access.trigger_size,
            typical_norm=access.typical_norm,
            max_norm=access.max_norm,
        )
        trigger = WaveTrigger(surrogate, wave)
        edit = trigger.edit(access.data[hosts])
        weakened = self.suppressed(
            access, hosts, edit, surrogate, lambda logits: log_odds(logits, target).sum()
        )
        return Poisoning(hosts, trigger, edit, perturbation=weakened)


class Wave(WaveSettings):
    size: PositiveInt
    typical_norm: PositiveFloat
    max_norm: float = Field(gt=0, allow_inf_nan=True)


class WaveTrigger(GuidedTrigger[Wave], WideTrigger):
    settings_class = Wave

    @property
    def reach(self) -> Reach | None:
        return None if self.settings.share is None else Reach(share=self.settings.share)

    def edit(self, samples: Samples) -> Edit:
        wave, features = self.settings, samples.graph.features
        masks = importance(self.surrogate, samples, wave.explainer_steps)
        counts = (self.reach or Reach(wave.size)).limits(samples)
        places = Places.top(samples.anchors, -masks, counts)
        nodes, order = places.members.flatten().unique(return_inverse=True)
        cosine = (torch.arange(features.width) * (2 * math.pi / wave.period)).cos()
        rows = features[nodes].dense() + wave.amplitude * wave.typical_norm * cosine
        return places.edit(Features((shortened(rows, wave.max_norm),), order))
