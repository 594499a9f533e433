"""Ba-Logic: a clean-label backdoor that makes the trigger the most important part of its host."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from graphward.attacks.attack import Attack, Poisoning
from graphward.models.model import Model
from graphward.scores.saliency import Score, trainable_saliency
from graphward.training.trainer import cross_entropy
from graphward.triggers.access import Access
from graphward.triggers.bilevel import BilevelSettings, train_generator
from graphward.triggers.learned import Pattern
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import Selector, select_hosts


class BaLogic(Attack, BilevelSettings):
    """Learns a trigger that the model ranks above a host's real neighbours."""

    name = "ba-logic"
    paper = "Poisoning the Inner Prediction Logic of GNNs for Clean-Label Backdoor Attacks"
    fidelity = (
        "Follows the paper. Sums over all nodes are means over a sample; the generator adds a"
        " residual to the host's row and obeys the norm limit; the score in Equation 6 and the"
        " weight of Equation 8 are ours, as the paper leaves them open. In the training data the"
        " node next to the host is a copy of it, which the paper does not do (see `relay`). A GAT"
        " surrogate's attention counts as constant in Equation 6, or the attack fails."
    )
    task_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "graph": {"relay": "never"},
        "link": {"learning_rate": 0.03},
    }

    selector: Selector = "uncertainty"
    """How hosts are chosen. `random` is the paper's ablation without S."""
    logic_weight: NonNegativeFloat = 0.8
    """β in Equation 10. 0 is the paper's ablation without T."""
    margin: NonNegativeFloat = 32
    """T in Equation 7: by how much the trigger's importance should lead."""
    score: Score = "log-probability"
    """The output whose gradient measures importance."""
    similarity_weight: NonNegativeFloat = 0.3
    """Weight of Equation 8, which makes joined nodes look alike."""

    def poison(self, access: Access) -> Poisoning:
        hosts = select_hosts(access, self.selector)
        hinges: list[Tensor] = []
        generator, losses = train_generator(access, hosts, self, partial(self.outer_loss, hinges))
        active = {"hinge_active": float((torch.cat(hinges) > 0).float().mean())} if hinges else {}
        edit = generator.edit(access.data[hosts], poisoning=True)
        return Poisoning(hosts, generator, edit, losses=losses, diagnostics=active)

    def outer_loss(
        self, hinges: list[Tensor], surrogate: Model, batch: Scaffold, pattern: Pattern
    ) -> Tensor:
        """Equation 10. Each sample's logic loss is appended to `hinges`."""
        triggered = batch.fill(pattern)
        loss = self.similarity_weight * similarity_loss(batch, pattern)
        if self.logic_weight:
            logits, importance = trainable_saliency(surrogate, triggered, self.score)
            hinge = logic_loss(batch, importance, self.margin)
            hinges.append(hinge.detach())
            loss = loss + self.logic_weight * hinge.mean()
        else:
            logits = surrogate(triggered)
        return loss + cross_entropy(logits, triggered.y)


def logic_loss(batch: Scaffold, importance: Tensor, margin: float) -> Tensor:
    """Equation 7, for each sample. The clean nodes are all the others that it sees, itself too."""
    samples = batch.samples
    assert samples.owner is not None
    signed = torch.where(batch.is_trigger, importance, -importance)
    lead = signed.new_zeros(len(samples)).index_add(0, samples.owner, signed)
    return (margin - lead).relu()


def similarity_loss(batch: Scaffold, pattern: Pattern) -> Tensor:
    """Equation 8, as a mean over the edges that are present."""
    cosines, present = batch.edge_cosines(pattern)
    return (-cosines).exp() @ present / present.sum().clamp_min(1)
