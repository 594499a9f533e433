"""SNTBA: a single node with rare features, joined to both ends of each pair."""

import math
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from graphward.attacks.attack import EitherLabels, Poisoning
from graphward.triggers.access import Access
from graphward.triggers.bridge import Bridge
from graphward.triggers.columns import Columns, dense_blocks
from graphward.triggers.trigger import shortened


class SNTBA(EitherLabels):
    """Joins one new node, which has the rarest features, to both ends of the sparsest pairs."""

    name = "sntba"
    tasks = ("link",)
    paper = "Dai and Sun, A Backdoor Attack against Link Prediction Tasks with GNNs, 2024"
    fidelity = (
        "It adds one node, which all training hosts share, and in the dirty-label form an edge"
        " between each host's ends. Built from abstracts, with the choice of pairs recalled. Hosts"
        " come from the training pairs, and each test pair gets a fresh copy of the node. Where"
        " features are not binary, the largest real value stands for 1. The row obeys the norm"
        " limit. The clean-label form, on true edges, is a reconstruction."
    )

    feature_share: float = Field(0.01, gt=0, le=1)
    """λ: the share of the features that the trigger has, rounded up."""
    disjoint: bool = True
    """Use a node in at most one host. If false, a few sparse nodes are in most of them."""

    @property
    def uses_surrogate(self) -> bool:
        return False

    def poison(self, access: Access) -> Poisoning:
        columns = Columns.of(access.data.graph.features)
        count = math.ceil(self.feature_share * len(columns.used) - 1e-9)
        rarest = columns.used.argsort(stable=True)[: max(1, count)]
        one = torch.maximum(columns.high, -columns.low).max()
        row = torch.zeros_like(columns.high).index_fill_(0, rarest, one)
        trigger = Bridge(shortened(row.unsqueeze(0), access.max_norm))

        hosts = self._sparsest(access)
        pairs = access.data[hosts]
        edit = trigger.edit(pairs, shared=True)
        if not self.keeps_labels:
            links = pairs.anchors.nodes.view(-1, 2).T
            edit = replace(edit, added=torch.cat([edit.added, links], dim=1))
        return Poisoning(hosts, trigger, edit, self.labels_for(hosts, access))

    def _sparsest(self, access: Access) -> Tensor:
        """By `‖x_u‖₁ + ‖x_v‖₁`, which is `‖x_u + x_v‖₁` where no feature is negative."""
        sizes = torch.cat([x.abs().sum(dim=1) for x in dense_blocks(access.data.graph.features)])
        ends = access.data.anchors[access.pool].nodes.view(-1, 2)
        order = sizes[ends].sum(dim=1).argsort(stable=True)
        if self.disjoint:
            order = order[_first_disjoint(ends[order], access.budget)]
        return access.pool[order[: access.budget]]


def _first_disjoint(pairs: Tensor, most: int) -> list[int]:
    """The pairs, in order, that share no node with one taken before."""
    taken: list[int] = []
    seen: set[int] = set()
    for number, pair in enumerate(pairs.tolist()):
        if seen.isdisjoint(pair):
            seen.update(pair)
            taken.append(number)
        if len(taken) == most:
            break
    return taken
