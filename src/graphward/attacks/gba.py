"""GBA: rewire a few nodes into one random graph, and change the label."""

from pydantic import Field
from torch import Tensor

from graphward.attacks.attack import Attack, Poisoning
from graphward.triggers.access import Access
from graphward.triggers.selection import select_hosts
from graphward.triggers.trigger import FixedTrigger, Trigger, random_pattern


class GBA(Attack):
    """Rewires random nodes into one fixed Erdős–Rényi graph."""

    name = "gba"
    tasks = ("graph",)
    clean_label = False
    paper = "Zhang, Jia, Wang and Gong, Backdoor Attacks to Graph Neural Networks, SACMAT 2021"
    fidelity = (
        "Follows the authors' code, but nodes keep their real features, where that code gives"
        " every node its degree. A pattern is never empty."
    )

    density: float = Field(0.8, gt=0, le=1)
    """Probability of each edge within the trigger."""

    @property
    def uses_surrogate(self) -> bool:
        return False

    def poison(self, access: Access) -> Poisoning:
        pattern = random_pattern(access.trigger_size, self.density)
        pattern[:1] |= ~pattern.any()
        hosts = select_hosts(access, "random")
        labels = self.labels_for(hosts, access)
        return Poisoning(hosts, self.trigger(access, pattern), labels=labels)

    def trigger(self, access: Access, pattern: Tensor) -> Trigger:
        return FixedTrigger(None, pattern)
