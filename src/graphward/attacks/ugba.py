"""UGBA: triggers that resemble their hosts, on a few representative nodes."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from graphward.attacks.generated import (
    CLEAN_FORM,
    SHARED_DEPARTURES,
    GeneratorAttack,
    dissimilarity,
    labelled_loss,
)
from graphward.models.model import Model
from graphward.triggers.access import Access
from graphward.triggers.bilevel import Bilevel, crowded_batches
from graphward.triggers.generator import Generator
from graphward.triggers.learned import Pattern
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import Selector, select_hosts, select_representatives
from graphward.triggers.trigger import Losses

SIMILARITY_FLOOR = 0.5
SAMPLE = 512


class UGBA(GeneratorAttack):
    """Learns triggers whose edges join similar nodes, so that pruning leaves them."""

    name = "ugba"
    clean_label = False
    paper = "Dai et al., Unnoticeable Backdoor Attacks on Graph Neural Networks, WWW 2023"
    fidelity = (
        "Adds nodes, and labels unlabelled ones. Follows the authors' code, with one selector for"
        " all data: k-means, leaving out the clusters that are mostly predicted as the target,"
        " where that code leaves out the one with the target's number. The 512 outer nodes come in"
        " batches, and the step size is ours." + SHARED_DEPARTURES
    )

    epochs: PositiveInt = 400
    """Steps of the generator."""
    learning_rate: PositiveFloat = 0.1
    """The generator's step size."""
    selector: Literal["cluster", Selector] = "cluster"
    """How hosts are chosen. With clean labels, `uncertainty` gives UGBA-S."""
    degree_weight: NonNegativeFloat = 1
    """λ: how much `cluster` avoids a high degree, against 1 for the distance from a centre."""
    batch_size: PositiveInt = 128
    """Unlabelled nodes in each step of the generator, out of 512. The authors take all."""
    similarity_weight: NonNegativeFloat = 50
    """β: the weight of the loss that makes joined nodes look alike."""
    similarity_floor: float = Field(SIMILARITY_FLOOR, ge=-1, le=1)
    """T: the cosine below which an edge of a trigger is penalised."""

    def hosts(self, access: Access) -> Tensor:
        if self.selector == "cluster":
            return select_representatives(access, self.degree_weight, self.clean_label)
        return select_hosts(access, self.selector)

    def learn(self, loop: Bilevel, access: Access, hosts: Tensor) -> tuple[Generator, Losses]:
        batches = crowded_batches(access, hosts, self.batch_size, max(1, SAMPLE // self.batch_size))
        return loop.train(self, batches, self.outer_loss, keep_best=True)

    def outer_loss(self, surrogate: Model, batch: Scaffold, pattern: Pattern) -> Tensor:
        unlike = dissimilarity(batch, pattern, self.similarity_floor)
        return labelled_loss(surrogate, batch, pattern) + self.similarity_weight * unlike


class CleanUGBA(UGBA):
    """UGBA on nodes of the target class, whose labels stay."""

    name = "ugba-c"
    clean_label = True
    fidelity = (
        f"{CLEAN_FORM} Clustering those alone, and leaving no cluster out, is our reading."
        " Otherwise as `ugba`."
    )
