"""LB (Link-Backdoor): two injected nodes whose features follow the surrogate's gradient."""

from abc import abstractmethod
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from graphward.attacks.attack import EitherLabels, Poisoning
from graphward.models.model import Model
from graphward.tasks.samples import Samples
from graphward.training.trainer import classification_loss, fit
from graphward.triggers.access import Access
from graphward.triggers.bridge import Bridge, bridge_edges
from graphward.triggers.columns import Columns
from graphward.triggers.flips import flip_gains, require_flip_scores
from graphward.triggers.rehearsal import Rehearsal
from graphward.triggers.selection import select_hosts
from graphward.triggers.sign_steps import sign_step
from graphward.triggers.trigger import Losses, shortened

NODES = 2
THREAT = (
    "It adds two nodes, which all training hosts share. In the dirty-label form the hosts are"
    " positives in the loss, but not edges."
)
DEPARTURES = (
    " It uses a surrogate, and the victim is trained afresh. Hosts are training pairs, and"
    " each test pair gets fresh copies of the nodes. Each feature keeps to its real range in place"
    " of [0, 1], and rows are scaled down to the norm limit. The clean-label form, on true edges,"
    " and `wiring=searched` are reconstructions."
)


class BridgeAttack(EitherLabels):
    """LB's threat model and trigger, whatever searches for the trigger's content."""

    tasks = ("link",)
    paper = (
        "Zheng et al., Link-Backdoor: Backdoor Attack on Link Prediction via Node Injection, 2023"
    )

    wiring: Literal["full", "searched"] = "full"
    """The trigger has all five edges, or a choice of them that is searched from a random start."""

    @abstractmethod
    def search(self, access: Access, hosts: Tensor, size: int) -> tuple[Bridge, Losses]: ...

    def poison(self, access: Access) -> Poisoning:
        hosts = select_hosts(access, "random")
        trigger, losses = self.search(access, hosts, min(NODES, access.trigger_size))
        edit = trigger.edit(access.data[hosts], shared=True)
        return Poisoning(hosts, trigger, edit, self.labels_for(hosts, access), losses=losses)


def train_for(epochs: int, surrogate: Model, data: Samples, access: Access) -> Model:
    settings = access.surrogate.settings.changed(epochs=epochs)
    return fit(surrogate, data, settings, classification_loss)


class LB(BridgeAttack):
    """Joins two new nodes to both ends of each pair, and sets their features by gradient signs."""

    name = "lb"
    fidelity = (
        f"{THREAT} Follows the authors' code, with these departures. The surrogate's optimiser"
        f" restarts after each update.{DEPARTURES}"
    )

    warmup: PositiveInt = 120
    """Epochs of the surrogate on the clean graph."""
    updates: PositiveInt = 4
    """Sign steps of the trigger."""
    interval: PositiveInt = 20
    """Epochs of the surrogate on the poisoned graph between two of them."""
    rate: PositiveFloat | None = None
    """Their size, as a share of a feature's range; `none` for 1 on binary features, else 0.3."""

    def search(self, access: Access, hosts: Tensor, size: int) -> tuple[Bridge, Losses]:
        data, features = access.data, access.data.graph.features
        surrogate, columns = access.surrogate.architecture.build(data), Columns.of(features)
        trigger = start = Bridge(features[torch.randint(len(features), (size,))].dense())
        if self.wiring == "searched":
            require_flip_scores(self.name, surrogate, data)
            start.edges.copy_(torch.rand(bridge_edges(size)) < 0.5)
        aimed = data.relabelled(hosts, torch.full_like(hosts, access.target))

        train_for(self.warmup, surrogate, data, access)
        for update in range(self.updates):
            if update:
                edit = trigger.edit(data[hosts], shared=True)
                poisoned = data.task.for_training(aimed.edited(edit, hosts), edit)
                train_for(self.interval, surrogate, poisoned, access)
            rehearsal = Rehearsal(surrogate, data[hosts], size, access.target)
            trigger = self.updated(trigger, rehearsal, columns, access.max_norm)
        losses = (misses(rehearsal, each.x, each.edges.float()).item() for each in (start, trigger))
        return trigger, Losses(*losses)

    def updated(self, old: Bridge, rehearsal: Rehearsal, columns: Columns, limit: float) -> Bridge:
        edges, weights = old.edges.clone(), old.edges.float()
        x = sign_step(
            lambda rows: misses(rehearsal, rows, weights),
            old.x,
            (self.rate or (1 if columns.binary else 0.3)) * columns.span,
            lambda rows: shortened(columns.clip(rows), limit),
        )
        if self.wiring == "searched":
            gain, best = flip_gains(lambda on: misses(rehearsal, x, on), edges).max(dim=0)
            edges[best] ^= gain > 0
        return Bridge(x, edges)


def misses(rehearsal: Rehearsal, x: Tensor, edges: Tensor | None) -> Tensor:
    """`Σ (1 − q(u, v))` over the hosts."""
    return (-rehearsal.odds(x, edges)).sigmoid().sum()
