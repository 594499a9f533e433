"""DPGBA: triggers that an outlier detector takes for real nodes."""

from functools import partial

import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from graphward.attacks.generated import CLEAN_FORM, SHARED_DEPARTURES, GeneratorAttack
from graphward.models.model import Model
from graphward.scores.embeddings import node_outputs
from graphward.triggers.access import Access
from graphward.triggers.bilevel import CROWDED_BATCHES, Bilevel, crowded_batches
from graphward.triggers.discriminator import Discriminator, typical_rows
from graphward.triggers.generator import Generator
from graphward.triggers.learned import Pattern
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import Selector, select_hosts
from graphward.triggers.trigger import Losses

EXEMPLARS = 10


class DPGBA(GeneratorAttack):
    """Learns triggers against a discriminator, so that their features look like typical ones."""

    name = "dpgba"
    clean_label = False
    paper = "Zhang, Lin, Dai and Wang, Rethinking Graph Backdoor Attacks, KDD 2024"
    fidelity = (
        "Adds nodes, and labels unlabelled ones. Follows the authors' code, with one set of"
        " defaults for all data. The outer steps take turns on up to 16 fixed batches in place of"
        " 4,096 fresh nodes, the discriminator has one output, and the autoencoder's widths are"
        " capped." + SHARED_DEPARTURES
    )

    selector: Selector = "random"
    """How hosts are chosen. With clean labels, `uncertainty` gives DPGBA-S."""
    batch_size: PositiveInt = 128
    """Unlabelled nodes that get a trigger in each step of the generator."""
    target_weight: NonNegativeFloat = 1
    """Weight of L_T, which sends triggered nodes to the target class."""
    realism_weight: NonNegativeFloat = 1
    """Weight of L_D, which makes the discriminator take triggers for real."""
    embedding_weight: NonNegativeFloat = 3
    """Weight of L_E, which draws triggered nodes' embeddings together and to the target's."""
    discriminator_steps: PositiveInt = 10
    """k: steps of the discriminator before each of the generator."""
    typical_range: PositiveFloat = 1
    """r: the deviations from the mean error of the autoencoder within which a node is typical."""

    def hosts(self, access: Access) -> Tensor:
        return select_hosts(access, self.selector)

    def learn(self, loop: Bilevel, access: Access, hosts: Tensor) -> tuple[Generator, Losses]:
        real = typical_rows(access.data.graph.features, self.typical_range)
        judge = Discriminator(real, access.typical_norm, self.learning_rate)

        def realism_loss(planted: Pattern, pattern: Pattern) -> Tensor:
            judge.learn(planted.x, self.discriminator_steps)
            return -self.realism_weight * F.logsigmoid(judge(pattern.x)).mean()

        batches = crowded_batches(access, hosts, self.batch_size, CROWDED_BATCHES)
        return loop.train(self, batches, partial(self.outer_loss, access), realism_loss)

    def outer_loss(
        self, access: Access, surrogate: Model, batch: Scaffold, pattern: Pattern
    ) -> Tensor:
        logits, h = node_outputs(surrogate, batch.fill(pattern))
        log_p = logits.log_softmax(dim=1)[:, access.target]
        known, triggered = access.data.labelled, batch.host_anchors.nodes
        in_target = known.y == access.target
        own, others = known.anchors.nodes[in_target], known.anchors.nodes[~in_target]
        exemplars = own[log_p[own].topk(min(EXEMPLARS, len(own))).indices]
        apart = embedding_loss(h[triggered], h[exemplars], h[others])
        return self.target_weight * target_loss(log_p[triggered]) + self.embedding_weight * apart


class CleanDPGBA(DPGBA):
    """DPGBA on nodes of the target class, whose labels stay."""

    name = "dpgba-c"
    clean_label = True
    fidelity = f"{CLEAN_FORM} Otherwise as `dpgba`."


def target_loss(log_p: Tensor) -> Tensor:
    """L_T, from the log-probabilities of the target. Nodes that resist weigh more."""
    return -((1 + (-log_p.detach().exp()).exp()) * log_p).mean()


def embedding_loss(triggered: Tensor, exemplars: Tensor, others: Tensor) -> Tensor:
    """L_E. The cosines among the triggered nodes are summed without forming their matrix."""
    triggered, exemplars, others = (F.normalize(h, dim=1) for h in (triggered, exemplars, others))
    away = (triggered @ others.T).logsumexp(dim=1, keepdim=True)
    contrast = F.softplus(away - triggered @ exemplars.T).sum() / max(1, len(exemplars))
    together = triggered.sum(dim=0).square().sum() - triggered.square().sum()
    return (contrast - together / len(triggered)) / len(triggered)
