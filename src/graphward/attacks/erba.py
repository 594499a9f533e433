"""ERBA: one random graph as the trigger, on samples that already belong to the target class."""

import torch
from pydantic import Field

from graphward.attacks.attack import Attack, Poisoning
from graphward.tasks.sites import inner_pairs
from graphward.triggers.access import Access
from graphward.triggers.selection import Selector, select_hosts
from graphward.triggers.trigger import FixedTrigger, shortened


class ERBA(Attack):
    """Puts one fixed Erdős–Rényi graph on samples of the target class."""

    name = "erba"
    tasks = ("node",)
    paper = "Xu and Picek, Clean-label Backdoor Attack on Graph Neural Networks, CCS 2022"
    fidelity = (
        "Follows the node form of the Ba-Logic paper: Gaussian features with each column's mean and"
        " deviation. Those come from the training graph only, and rows obey the norm limit."
    )

    selector: Selector = "random"
    """How hosts are chosen. `uncertainty` gives ERBA-S."""
    density: float = Field(0.5, ge=0, le=1)
    """Probability of each edge within the trigger."""

    @property
    def uses_surrogate(self) -> bool:
        return self.selector != "random"

    def poison(self, access: Access) -> Poisoning:
        x, size = access.data.x, access.trigger_size
        rows = x.mean(dim=0) + x.std(dim=0) * torch.randn(size, x.shape[1])
        edges = torch.rand(inner_pairs(size)) < self.density
        trigger = FixedTrigger(shortened(rows, access.max_norm), edges)
        return Poisoning(select_hosts(access, self.selector), trigger)
