"""The attacker who knows Ward, on the node task. It runs Ward itself, and stays just within it."""

from dataclasses import replace
from functools import partial

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from graphward.attacks.attack import EitherLabels, Poisoning
from graphward.data.edit import Edit
from graphward.defenses.defense import Guarded
from graphward.defenses.ward.finding import Examination, probes_for, rate
from graphward.defenses.ward.nodes import NodeWard
from graphward.defenses.ward.row_guard import RowGuard
from graphward.models.model import Model
from graphward.ops.features import Features
from graphward.progress import track
from graphward.scores.odds import log_odds
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam
from graphward.triggers.access import Access
from graphward.triggers.spread import Spread, Tuning
from graphward.triggers.trigger import Losses, shortened

PENALTY = 20
SHRINK = 0.97
BLENDS = (0.6, 0.3, 0)


class AdaptiveNodes(EitherLabels):
    """Spreads its force over rows that Ward's guard just admits, and poisons its calibration."""

    name = "adaptive"
    tasks = ("node",)
    paper = "Ours"
    fidelity = (
        "Every trigger node touches the host. Its rows start as the strongest real ones, and are"
        " tuned under a penalty on the guard's own measures. In the training data each is blended"
        " with another real row, as little as keeps Ward from finding a group. The hosts are the"
        " nodes that the guard is surest of, so that ignoring dead ends seems costly."
    )

    steps: PositiveInt = 150
    """Steps of the trigger's rows."""
    margin: float = Field(0.9, gt=0, le=1)
    """The share of the guard's limits that a row keeps within."""
    host_row: bool = False
    """Spend one of the trigger's rows on replacing all the host's own features."""

    def poison(self, access: Access) -> Poisoning:
        data, ward, none = access.data, NodeWard(), access.data[access.pool[:0]]
        surrogate, guard = _defended(data, Examination([], torch.zeros(len(data))), access)
        real = data.graph.features[data[data.y == access.target].anchors.nodes]
        real = real[guard.read(real).pulls[:, access.target].argsort(descending=True)]
        start = real[torch.arange(access.trigger_size) % len(real)].dense()
        draft, _ = self._tuned(Spread(start, False, self.host_row), surrogate, guard, access)

        worth = guard.sureness(data.graph) * (surrogate.predict(data) != access.target)
        hosts = access.pool[worth[access.pool].topk(access.budget).indices]
        aimed = data.relabelled(hosts, torch.full_like(hosts, access.target))
        for blend in BLENDS:
            edit = self._blended(draft, blend, real, data[hosts], guard, access)
            poisoned = aimed.edited(edit, hosts).without(hosts[:0])
            if not (found := ward.examine(poisoned, none)).findings:
                break

        surrogate, guard = _defended(poisoned, found, access)
        guarded = Guarded(surrogate, guard)
        probes = probes_for(data, access.target, guarded.depth, 256)
        starts = (Spread(start, clique, self.host_row) for clique in (False, True))
        trigger, losses = max(
            (self._tuned(each, surrogate, guard, access) for each in starts),
            key=lambda t: rate(guarded, probes.edited(t[0].edit(probes)), access.target),
        )
        return Poisoning(hosts, trigger, edit, self.labels_for(hosts, access), losses=losses)

    def _tuned(
        self, start: Spread, surrogate: Model, guard: RowGuard, access: Access
    ) -> tuple[Spread, Losses]:
        probes = probes_for(access.data, access.target, surrogate.depth)
        tuning = Tuning(surrogate, probes.edited(start.edit(probes)))
        admitted = partial(self._admitted, guard=guard, access=access)

        def loss(x: Tensor) -> Tensor:
            return torch.nn.functional.softplus(-log_odds(tuning.logits(x), access.target)).mean()

        x = (first := admitted(start.x)).clone().requires_grad_()
        optimiser, size = Adam([x], 0), access.typical_norm / x.shape[1] ** 0.5
        for step in track(range(self.steps), "Learning the trigger"):
            optimiser.rate = 0.5 * size * (1 - step / self.steps) ** 2
            excess = (self._excess(x, guard, access) - 1).relu().sum()
            optimiser.descend(loss(x) + PENALTY * excess / len(x))
        x = admitted(x.detach())
        return Spread(x, start.clique, start.host_row), Losses(float(loss(first)), float(loss(x)))

    def _blended(
        self,
        trigger: Spread,
        blend: float,
        real: Features,
        hosts: Samples,
        guard: RowGuard,
        access: Access,
    ) -> Edit:
        edit = trigger.edit(hosts)
        assert edit.features is not None
        disguise = real[torch.randint(len(real), (len(edit.features),))].dense()
        rows = self._admitted(disguise + blend * edit.features.dense(), guard, access)
        return replace(edit, features=Features((rows,)))

    def _excess(self, x: Tensor, guard: RowGuard, access: Access) -> Tensor:
        """Each of the guard's measures of each row, as a multiple of what is allowed."""
        strengths = guard.read(Features((x,))).strengths / (self.margin * guard.limits)
        return torch.column_stack([strengths, x.norm(dim=1) / access.max_norm])

    def _admitted(self, x: Tensor, guard: RowGuard, access: Access) -> Tensor:
        centre = guard.witness.space.centre
        for _ in range(200):
            over = (self._excess(x, guard, access) > 1).any(dim=1, keepdim=True)
            if not over.any():
                break
            x = torch.where(over, centre.lerp(x, SHRINK), x)
        return shortened(x, access.max_norm)


def _defended(data: Samples, found: Examination, access: Access) -> tuple[Model, RowGuard]:
    mended = NodeWard().mend(data, data[access.pool[:0]], found, access.surrogate)
    assert isinstance(mended.guard, RowGuard)
    return mended.model.requires_grad_(False), mended.guard
