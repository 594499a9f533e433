"""Choosing the hosts: the training samples that get a trigger."""

from typing import Literal

import torch
from torch import Tensor

from graphward.scores.uncertainty import uncertainty
from graphward.triggers.access import Access

Selector = Literal["uncertainty", "random"]


def select_hosts(access: Access, selector: Selector) -> Tensor:
    if selector == "random":
        scores = torch.rand(len(access.pool))
    else:
        logits = access.surrogate(access.data).logits(access.data[access.pool])
        scores = uncertainty(logits, access.target)
    return access.pool[scores.topk(access.budget).indices]
