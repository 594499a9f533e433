"""GTA on nodes: a generator and a surrogate that lower one loss together."""

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from graphward.attacks.generated import (
    CLEAN_FORM,
    SHARED_DEPARTURES,
    GeneratorAttack,
    labelled_loss,
)
from graphward.attacks.gta import GTA
from graphward.triggers.access import Access
from graphward.triggers.bilevel import Bilevel
from graphward.triggers.generator import Generator
from graphward.triggers.selection import Selector, select_hosts
from graphward.triggers.trigger import Losses


class NodeGTA(GeneratorAttack):
    """Learns triggers that fit the poisoned labels, with no regard for how they look."""

    name = "gta"
    clean_label = False
    paper = GTA.paper
    fidelity = (
        "Adds nodes, labels unlabelled ones, and hands over no model. Follows the node form in"
        " UGBA's code, but the surrogate and the generator step in turn, and not at once."
        + SHARED_DEPARTURES
    )

    epochs: PositiveInt = 400
    """Steps of the generator."""
    weight_decay: NonNegativeFloat = 5e-4
    """L2 penalty on the generator. Without it, unbounded rows grow until they fail."""
    selector: Selector = "random"
    """How hosts are chosen. With clean labels, `uncertainty` gives GTA-S."""

    def hosts(self, access: Access) -> Tensor:
        return select_hosts(access, self.selector)

    def learn(self, loop: Bilevel, access: Access, hosts: Tensor) -> tuple[Generator, Losses]:
        return loop.train(self, [loop.poisoned], labelled_loss, weight_decay=self.weight_decay)


class CleanGTA(NodeGTA):
    """GTA on nodes of the target class, whose labels stay."""

    name = "gta-c"
    clean_label = True
    fidelity = f"{CLEAN_FORM} Otherwise as `gta` on nodes, so its loss never sees a label flip."
