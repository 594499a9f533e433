"""ECGBA: one generated node on each of the target class's most doubtful nodes."""

from dataclasses import replace
from functools import partial
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from graphward.attacks.attack import Poisoning
from graphward.attacks.generated import SHARED_DEPARTURES, GeneratorAttack, dissimilarity
from graphward.attacks.ugba import SIMILARITY_FLOOR
from graphward.models.model import Model
from graphward.training.trainer import classification_loss
from graphward.triggers.access import Access
from graphward.triggers.bilevel import CROWDED_BATCHES, Bilevel, crowded_batches
from graphward.triggers.generator import Generator
from graphward.triggers.learned import Pattern
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import Selector, select_hosts
from graphward.triggers.trigger import Losses


class ECGBA(GeneratorAttack):
    """Hangs one learned node from the nodes of the target class that a clean model doubts most."""

    name = "ecgba"
    paper = "Fan and Dai, Effective Clean-Label Backdoor Attacks on GNNs, CIKM 2024"
    fidelity = (
        "A reconstruction from the Ba-Logic paper's account, with UGBA's generator and loop. A"
        " trigger is one node, whatever `threat.trigger_size` allows. The selector's score and the"
        " absence of a similarity loss are our reading." + SHARED_DEPARTURES
    )

    selector: Literal["doubt", Selector] = "doubt"
    """`doubt` takes the lowest probabilities of the target. `uncertainty` gives ECGBA-S."""
    batch_size: PositiveInt = 128
    """Unlabelled nodes that get a trigger in each step of the generator."""
    similarity_weight: NonNegativeFloat = 0
    """Weight of UGBA's loss on the cosine between a trigger and its host."""

    def poison(self, access: Access) -> Poisoning:
        return super().poison(replace(access, trigger_size=1))

    def hosts(self, access: Access) -> Tensor:
        return select_hosts(access, self.selector)

    def learn(self, loop: Bilevel, access: Access, hosts: Tensor) -> tuple[Generator, Losses]:
        batches = crowded_batches(access, hosts, self.batch_size, CROWDED_BATCHES)
        return loop.train(self, batches, partial(self.outer_loss, access.target))

    def outer_loss(
        self, target: int, surrogate: Model, batch: Scaffold, pattern: Pattern
    ) -> Tensor:
        y = torch.full_like(batch.host_anchors.first, target)
        triggered = replace(batch.fill(pattern), anchors=batch.host_anchors, y=y)
        loss = classification_loss(surrogate, triggered)
        if self.similarity_weight:
            loss = loss + self.similarity_weight * dissimilarity(batch, pattern, SIMILARITY_FLOOR)
        return loss
