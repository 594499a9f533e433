"""k-means, on the rows' own device and from PyTorch's stream of random numbers."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_STEPS = 100


class Clusters(NamedTuple):
    member: Tensor
    """Each row's cluster."""
    distance: Tensor
    """From each row to its cluster's centre."""


def k_means(rows: Tensor, count: int) -> Clusters:
    """Lloyd's steps from a k-means++ start. Too few distinct rows leave some clusters empty."""
    centres = rows[torch.randint(len(rows), (1,))]
    for _ in range(count - 1):
        odds = torch.cdist(rows, centres).amin(dim=1).square() + torch.finfo(rows.dtype).tiny
        centres = torch.cat([centres, rows[odds.multinomial(1)]])
    for _ in range(MAX_STEPS):
        member = torch.cdist(rows, centres).argmin(dim=1)
        within = F.one_hot(member, count).T.to(rows.dtype)
        sizes, before = within.sum(dim=1, keepdim=True), centres
        centres = torch.where(sizes > 0, within @ rows / sizes, before)
        if torch.equal(centres, before):
            break
    return Clusters(member, (rows - centres[member]).norm(dim=1))
