"""UAT: a universal adversarial trigger, on hosts that were made hard to recognise without it."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from graphward.attacks.attack import Attack, Poisoning, other_classes
from graphward.data.edit import Edit
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.progress import track
from graphward.scores.explainer import STEPS
from graphward.scores.odds import log_odds
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.triggers.access import Access
from graphward.triggers.columns import Columns
from graphward.triggers.guided import GuidedTrigger
from graphward.triggers.places import Places, importance
from graphward.triggers.selection import select_hosts
from graphward.triggers.sign_steps import Suppression, sign_step
from graphward.triggers.trigger import Losses, shortened

MAX_ODDS = 500
"""Log-odds whose cross-entropy a double still holds."""


class UAT(Attack, Suppression):
    """What the two forms share. They differ in how a host is weakened."""

    tasks = ("graph",)
    paper = "Zhao et al., Clean-Label Backdoor Attacks on Video Recognition Models, CVPR 2020"
    fidelity = (
        "It replaces the features of `threat.trigger_size` real nodes, and declares shifts of up to"
        " `epsilon` on the training hosts' other nodes. A reconstruction of the Ba-Logic paper's"
        " graph form of a video attack, with the update rules of the video code and our defaults."
        " The pattern is only pulled towards the target class, where that code also pushes it from"
        " the true one. Rows obey the norm limit."
    )

    steps: PositiveInt = 200
    """Sign steps of the pattern."""
    rate: PositiveFloat = 0.01
    """The size of each, as a share of a feature's range."""
    batch_size: PositiveInt = 64
    """Graphs of other classes in each of those steps."""
    explainer_steps: PositiveInt = STEPS
    """Steps of the explainer that ranks the nodes."""

    @abstractmethod
    def recognition(self, target: int, logits: Tensor) -> Tensor:
        """The loss that weakening the hosts lowers."""

    def poison(self, access: Access) -> Poisoning:
        data, others = access.data, other_classes(self.name, access)
        surrogate, width = access.surrogate(data), data.graph.features.width
        patch = Patch(size=access.trigger_size, width=width, explainer_steps=self.explainer_steps)
        trigger = PatchTrigger(surrogate, patch)
        losses = self._learn(trigger, access, others)
        hosts = select_hosts(access, "random")
        edit = trigger.edit(data[hosts])
        recognition = partial(self.recognition, access.target)
        weakened = self.suppressed(access, hosts, edit, surrogate, recognition)
        return Poisoning(hosts, trigger, edit, losses=losses, perturbation=weakened)

    def _learn(self, trigger: PatchTrigger, access: Access, others: Tensor) -> Losses:
        data, columns = access.data, Columns.of(access.data.graph.features)
        drawn = others[torch.randperm(len(others))].split(self.batch_size)[: self.steps]
        batches = [data.task.select(data, graphs) for graphs in drawn]
        losses = [
            partial(_target_loss, trigger, b, trigger.places(b), access.target) for b in batches
        ]

        def project(rows: Tensor) -> Tensor:
            return shortened(columns.clip(rows), access.max_norm)

        start = x = project(columns.at(torch.rand_like(trigger.x)))
        for loss in track(list(islice(cycle(losses), self.steps)), "Learning the trigger"):
            x = sign_step(loss, x, self.rate * columns.span, project)
        trigger.x.copy_(x)
        return Losses(*(sum(loss(at).item() for loss in losses) / len(losses) for at in (start, x)))


class UATU(UAT):
    """Writes one learned pattern on unimportant nodes, and makes each host's class uncertain."""

    name = "uat-u"

    def recognition(self, target: int, logits: Tensor) -> Tensor:
        """The cross-entropy to the uniform distribution."""
        return -logits.log_softmax(dim=1).mean(dim=1).sum()


class UATT(UAT):
    """Writes one learned pattern on unimportant nodes, and pushes each host out of its class."""

    name = "uat-t"

    def recognition(self, target: int, logits: Tensor) -> Tensor:
        return log_odds(logits, target).sum()


class Patch(Settings):
    size: PositiveInt
    width: PositiveInt
    explainer_steps: PositiveInt


class PatchTrigger(GuidedTrigger[Patch]):
    """Row `i` of `x` replaces the features of the `i`-th least important node."""

    settings_class = Patch

    def __init__(self, surrogate: Model, settings: Patch) -> None:
        super().__init__(surrogate, settings)
        self.x = nn.Buffer(torch.zeros(settings.size, settings.width))

    def places(self, samples: Samples) -> Places:
        masks = importance(self.surrogate, samples, self.settings.explainer_steps)
        return Places.top(samples.anchors, -masks, self.settings.size)

    def edit(self, samples: Samples) -> Edit:
        places = self.places(samples)
        return places.edit(Features((self.x,), places.rank.flatten()))


def _target_loss(
    trigger: PatchTrigger, graphs: Samples, places: Places, target: int, x: Tensor
) -> Tensor:
    """The log of the mean cross-entropy: the same signs, but it does not round to nothing."""
    rows = Features((x,), places.rank.flatten())
    features = graphs.graph.features.written(places.members.flatten(), rows)
    logits = trigger.surrogate(graphs.on(replace(graphs.graph, features=features)))
    odds = log_odds(logits, target).double().clamp(max=MAX_ODDS)
    return F.softplus(-odds).mean().log()
