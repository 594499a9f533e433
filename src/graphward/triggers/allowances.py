"""What a method's own threat model allows beyond `threat.trigger_size`.

The attack states a bound. The harness holds it to that bound, and the result reports it.
"""

from abc import abstractmethod
from dataclasses import dataclass

from torch import Tensor

from graphward.tasks.samples import Samples
from graphward.triggers.trigger import Trigger


@dataclass(frozen=True)
class Reach:
    """The most nodes in one trigger: a count or a share of its host's, whichever is more."""

    nodes: int = 0
    share: float = 0

    def limits(self, hosts: Samples) -> Tensor:
        shares = (self.share * hosts.anchors.sizes.double() - 1e-9).ceil().long()
        return shares.clamp_min(self.nodes)


class WideTrigger(Trigger):
    """A trigger that may have a size limit of its own."""

    @property
    @abstractmethod
    def reach(self) -> Reach | None:
        """`None` keeps to `threat.trigger_size`."""


def reach_of(trigger: Trigger) -> Reach | None:
    return trigger.reach if isinstance(trigger, WideTrigger) else None


@dataclass(frozen=True)
class Perturbation:
    """A small change to the training hosts' own rows, made before their triggers go in."""

    shifts: Tensor
    """What is added to the row of each of the hosts' anchors."""
    bound: float
    """No entry of `shifts` is larger in size."""
