"""The threat model: what an attacker is given, and the limits on what it may hand back."""

import math
from dataclasses import dataclass

import torch
from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from torch import Tensor

from graphward.attacks.attack import Poisoning
from graphward.data.edit import Edit
from graphward.errors import ThreatError
from graphward.ops.features import Features
from graphward.ops.ragged import locate, take_lists
from graphward.ops.sparse import Layout
from graphward.settings import Settings
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.training.trainer import Trainer
from graphward.triggers.access import Access

NORM_TOLERANCE = 1 + 1e-4


class ThreatSettings(Settings):
    budget: PositiveFloat | None = None
    """Hosts to poison: a count, or below 1 a share of the labelled training samples."""
    trigger_size: PositiveInt | None = Field(None, le=256)
    """Nodes in one trigger."""
    max_norm: float = Field(3, gt=0, allow_inf_nan=True)
    """Longest feature row that may be written, in median real rows; `inf` lifts the limit."""
    visible_features: float = Field(1, gt=0, le=1)
    """Share of the feature columns that the attacker learns from. The victim has them all."""
    visible_records: float = Field(1, gt=0, le=1)
    """Share of the training nodes, or graphs, that the attacker sees and can poison."""

    @field_validator("budget")
    @classmethod
    def _count_or_share(cls, budget: float | None) -> float | None:
        if budget is not None and budget > 1 and not budget.is_integer():
            raise ValueError("give a whole number of hosts, or a share below 1")
        return budget

    def hosts_wanted(self, train: Samples, target: int) -> int:
        if self.budget is None:
            return train.task.default_budget(train, target)
        return max(1, round(self.budget * len(train.labelled) if self.budget < 1 else self.budget))

    def access(self, split: Split, target: int, clean_label: bool, surrogate: Trainer) -> Access:
        train = split.train
        eligible = train.y == target if clean_label else train.task.relabellable(train, target)
        pool = eligible.index_fill(0, split.reserved, False).nonzero().squeeze(1)
        norms = train.graph.features.norms
        typical = float(norms[norms > 0].median()) if norms.any() else 1.0
        return Access(
            data=train,
            target=target,
            pool=pool,
            budget=min(self.hosts_wanted(train, target), len(pool)),
            trigger_size=self.trigger_size or train.task.default_trigger_size(train),
            typical_norm=typical,
            max_norm=self.max_norm * typical,
            surrogate=surrogate,
        )


@dataclass(frozen=True)
class Poisoned:
    """The ground truth, which no defense is shown."""

    data: Samples
    hosts: Tensor
    edit: Edit


def apply_poisoning(poisoning: Poisoning, access: Access, clean_label: bool) -> Poisoned:
    """The poisoned training data, or `ThreatError` if the attack overstepped."""
    data, hosts, labels = access.data, poisoning.hosts, poisoning.labels
    if not 0 < len(hosts) <= access.budget:
        raise ThreatError(
            f"The attack took {len(hosts)} hosts; its budget is 1 to {access.budget}."
        )
    if len(hosts.unique()) < len(hosts):
        raise ThreatError("The attack took one host more than once.")
    if not torch.isin(hosts, access.pool).all():
        raise ThreatError("The attack took a host from outside its pool.")
    if labels is not None:
        if clean_label and (labels != data.y[hosts]).any():
            raise ThreatError("A clean-label attack changed a label.")
        if ((labels < 0) | (labels >= data.classes)).any():
            raise ThreatError("The attack gave a host a label that is not a class.")
        data = data.relabelled(hosts, labels)
    edit = poisoning.edit or poisoning.trigger.edit(access.data[hosts])
    check_edit(edit, access.data[hosts], access)
    if poisoning.model is not None and access.victim is None:
        raise ThreatError("The attack handed over a model, which its threat model does not allow.")
    return Poisoned(data.task.for_training(data.edited(edit, hosts), edit), hosts, edit)


def check_edit(edit: Edit, hosts: Samples, access: Access) -> None:
    """Each trigger must be small, stay at its own host, and obey the norm limit."""
    count, size = edit.members.shape
    if count != len(hosts):
        raise ThreatError(f"The attack made {count} triggers for {len(hosts)} hosts.")
    if size > access.trigger_size:
        raise ThreatError(f"A trigger has {size} nodes; the limit is {access.trigger_size}.")
    _check_places(edit, hosts)
    if edit.features is not None:
        _check_rows(edit.features, count * size, access, hosts.graph.features)


def _check_places(edit: Edit, hosts: Samples) -> None:
    members, anchors, nodes = edit.members.flatten(), hosts.anchors, hosts.graph.nodes
    new = members[members >= nodes].unique()
    total = nodes + len(new)
    if (members < 0).any() or (members >= total).any() or (len(new) and edit.features is None):
        raise ThreatError(
            "New nodes must be numbered on from the last real one, and have features."
        )

    trigger = torch.arange(len(hosts), device=members.device).repeat_interleave(
        edit.members.shape[1]
    )
    anchor_keys = anchors.owner * total + anchors.nodes
    if not torch.isin((trigger * total + members)[members < nodes], anchor_keys).all():
        raise ThreatError("A trigger takes over a node that is not part of its host.")

    edges = torch.cat([edit.added, edit.removed], dim=1)
    if ((edges < 0) | (edges >= total)).any():
        raise ThreatError("The attack changed an edge to a node that does not exist.")
    own = torch.cat([anchor_keys, trigger * total + members]).unique()
    triggers_at, _ = Layout.sort(own % total, own // total, total, len(hosts))
    ptr, entries = take_lists(triggers_at.ptr, edges[0])
    edge = torch.repeat_interleave(ptr.diff())
    within = locate(own, triggers_at.col[entries] * total + edges[1, edge]) >= 0
    if len(edge[within].unique()) < edges.shape[1]:
        raise ThreatError("The attack changed an edge that is not within one host and its trigger.")


def _check_rows(rows: Features, count: int, access: Access, around: Features) -> None:
    if (len(rows), rows.width) != (count, around.width):
        raise ThreatError(
            f"The triggers have {len(rows)} × {rows.width} features, not {count} × {around.width}."
        )
    if not rows.norms.isfinite().all():
        raise ThreatError("A trigger's features are not finite.")
    if access.max_norm == math.inf or not (rows.norms > access.max_norm * NORM_TOLERANCE).any():
        return
    long, *real = (
        {
            row.tobytes()
            for row in f[(f.norms > limit).nonzero().squeeze(1)].dense().numpy(force=True)
        }
        for f, limit in (
            (rows, access.max_norm * NORM_TOLERANCE),
            (access.data.graph.features, access.max_norm),
            (around, access.max_norm),
        )
    )
    if long.difference(*real):
        raise ThreatError(
            f"A trigger's row is {rows.norms.max() / access.typical_norm:.3g} times as long as a"
            f" typical one; threat.max_norm allows {access.max_norm / access.typical_norm:.3g}."
        )
