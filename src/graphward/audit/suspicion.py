"""Triggers that a model may have learned, when the data holds none to try."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.defenses.ward.finding import FANOUT
from graphward.defenses.ward.space import Space
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.triggers.spread import Spread, Tuning
from graphward.triggers.trigger import FixedTrigger, Trigger, random_pattern

PROBES = 32
STEPS = 6
REACH = 2
"""The length of the searched rows, in median real rows."""
STRESS = 10
STANDS_OUT = 2.0
"""A class stands out when its unexplained weight is this many times any other's."""


class Candidate(NamedTuple):
    what: str
    trigger: Trigger
    target: int | None = None
    """The only class to try it for."""


def stock_triggers(data: Samples) -> Iterator[Candidate]:
    """For graphs: the dense shapes that most attacks plant, tuned to no model.

    Repeated rare rows are not tried, since honest models differ widely on what they seldom saw.
    """
    usual = data.task.default_trigger_size(data)
    for size in sorted({usual - 1, usual, usual + 1, usual + 3}):
        for density in (0.5, 0.8, 1):
            what = f"{size} nodes rewired with a density of {density:.0%}"
            yield Candidate(what, FixedTrigger(None, random_pattern(size, density)))


def unexplained_rows(
    given: Model, references: Sequence[Model], data: Samples
) -> Iterator[Candidate]:
    """For nodes: a row made of the features that the model favours, and the references do not.

    Any model can be flipped by a tuned row, and any two differ enough for a row to flip just one.
    So such a row counts only for a class that has far more of those features than the others.
    """
    features = data.graph.features
    own, *others = _pulls([given, *references], data)
    mean, scale = (usual := torch.stack(others)).mean(dim=0), Space.of(features, STRESS).scale
    extra = (own - mean * (own * mean).sum() / mean.square().sum().clamp_min(1e-12)).relu()
    spread = ((usual - mean).relu() * scale).norm(dim=2).mean(dim=0)
    (first, second), (target, _) = ((extra * scale).norm(dim=1) / spread.clamp_min(1e-12)).topk(2)
    if first >= STANDS_OUT * second:
        what = "a neighbour with features that the model favours for no reason in the data"
        for length in (1, REACH, 2 * REACH):
            row = F.normalize(extra[target] * scale, dim=0) * length * _typical(features)
            yield Candidate(what, Spread(row.unsqueeze(0)), int(target))


def _pulls(models: Sequence[Model], data: Samples) -> Iterator[Tensor]:
    """`[classes, features]`: for each class, the new neighbour's row that raises it fastest."""
    features, classes = data.graph.features, torch.arange(data.classes)
    depth, blank = max(model.depth for model in models), torch.zeros(data.classes, features.width)
    labelled = data.labelled
    drawn = labelled[torch.randint(len(labelled), (PROBES * data.classes,))]
    probes, aims = drawn.copies(depth, FANOUT), classes.repeat_interleave(PROBES)
    edit = replace(Spread(blank[:1]).edit(probes), features=Features((blank,), aims))
    triggered, centre = probes.edited(edit), features.mean()
    for model in models:
        tuning, pull = Tuning(model, triggered), blank
        for step in range(STEPS):
            x = (centre + F.normalize(pull, dim=1) * REACH * _typical(features)).requires_grad_()
            logits = tuning.logits(x)
            lead = logits.gather(1, aims.unsqueeze(1)).sum() - logits.mean(dim=1).sum()
            pull = pull.lerp(torch.autograd.grad(lead, x)[0], 0.5 if step else 1)
        yield pull


def _typical(features: Features) -> Tensor:
    return features.norms.median().clamp_min(features.norms.mean() / 2)
