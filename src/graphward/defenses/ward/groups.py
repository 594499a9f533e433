"""Groups of nodes whose rows are alike, with a gap between them and all the others."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.defenses.ward.finding import MIN_HOSTS
from graphward.defenses.ward.space import Space
from graphward.ops.features import Features

SKETCH = 128
CANDIDATES = 600
SEEDS = 5
LARGEST = 5000
POOL = 15_000
MIN_GAP = 2.0
"""The nearest outsider is this many times as far from a group's centre as its last member."""
BLUR = 0.03
"""Added to every distance, so that exact copies have a finite gap."""


class Group(NamedTuple):
    nodes: Tensor
    gap: float


def look_alikes(features: Features, space: Space, strengths: Tensor) -> Iterator[Group]:
    """Seeded among the strongest rows of each column of `strengths`, and grown among all."""
    if len(features) < 6 * MIN_HOSTS:
        return
    sketch, lengths = torch.randn(features.width, SKETCH), space.lengths(features)
    seen = torch.zeros(len(features), dtype=torch.bool)
    for strength in strengths.T:
        candidates = strength.topk(min(CANDIDATES, len(strength) // 4)).indices
        rows = F.normalize(space.times(features[candidates], sketch), dim=1)
        closeness, nearest = (rows @ rows.T).topk(MIN_HOSTS, dim=1)
        pool = Pool.of(candidates, features, space, lengths) if len(features) > 4 * POOL else None
        for _ in range(SEEDS):
            seed = candidates[nearest[closeness[:, -1].masked_fill(seen[candidates], -2).argmax()]]
            if pool is None or pool.parts(seed):
                group = _settled(seed, features, space, lengths)
                if group.gap >= MIN_GAP and not seen[group.nodes].all():
                    yield group
                    seen[group.nodes] = True
            seen[seed] = True


class Pool(NamedTuple):
    """The candidates and some random nodes: a seed without a gap among these has none among all."""

    nodes: Tensor
    features: Features
    space: Space
    lengths: Tensor

    @classmethod
    def of(cls, candidates: Tensor, features: Features, space: Space, lengths: Tensor) -> Pool:
        nodes = torch.cat([candidates, torch.randint(len(features), (POOL,))]).unique()
        return cls(nodes, features[nodes], space, lengths[nodes])

    def parts(self, seed: Tensor) -> bool:
        return _settled(torch.searchsorted(self.nodes, seed), *self[1:]).gap >= MIN_GAP


def _settled(seed: Tensor, features: Features, space: Space, lengths: Tensor) -> Group:
    return _around(_around(seed, features, space, lengths).nodes, features, space, lengths)


def _around(members: Tensor, features: Features, space: Space, lengths: Tensor) -> Group:
    """All nodes by their cosine to the members' mean, cut at the widest gap."""
    total = F.normalize(space.rows(features[members]), dim=1).sum(dim=0)
    dots = space.times(features, total.unsqueeze(1)).squeeze(1) / lengths
    cosines = dots / total.norm().clamp_min(1e-6)
    # A member is compared with the others alone, or any few rows would look like a group.
    others = (total @ total - 2 * dots[members] + 1).clamp_min(1e-6).sqrt()
    cosines[members] = (dots[members] - 1) / others
    nearest, nodes = cosines.clamp(-1, 1).topk(min(LARGEST, len(cosines) // 3))
    size, gap = widest_gap(1 + BLUR - nearest, MIN_HOSTS)
    return Group(nodes[:size], gap)


def widest_gap(rising: Tensor, smallest: int) -> tuple[int, float]:
    """How many values lie below the largest ratio. A tenth as many more may lie within it."""
    sizes = torch.arange(smallest, max(smallest + 1, len(rising) * 10 // 11))
    gap, place = (rising[sizes + sizes // 10] / rising[sizes - 1]).max(dim=0)
    size = int(sizes[place])
    within = rising[size - 1 : size + size // 10 + 1]
    return size + int((within[1:] / within[:-1]).argmax()), float(gap)


def outliers(strength: Tensor, gap: float) -> Group | None:
    """The strongest nodes, if they are so many times as strong as the next."""
    floor = strength.abs().mean()  # Near 0, any two values are many times apart.
    top, nodes = strength.clamp_min(floor).topk(min(LARGEST, len(strength) // 4))
    if len(top) < MIN_HOSTS or not floor:
        return None
    size, found = widest_gap(top.reciprocal(), 1)
    return Group(nodes[:size], found) if found >= gap else None


def copies(features: Features) -> Tensor:
    """How many rows are equal to each."""
    keys = (features @ torch.rand(features.width, 1)).squeeze(1)
    _, kind, counts = keys.unique(return_inverse=True, return_counts=True)
    return torch.take(counts, kind).float()


def directions(rows: Tensor, cosine: float, most: int) -> Tensor:
    """`[width, kinds]` unit means of the largest sets of like rows."""
    units = F.normalize(rows, dim=1)
    near, found = units @ units.T > cosine, [rows.new_zeros(rows.shape[1], 0)]
    while len(found) <= most and near.any():
        members = near[near.sum(dim=1).argmax()]
        found.append(F.normalize(units[members].sum(dim=0), dim=0).unsqueeze(1))
        near = near & ~members & ~members.unsqueeze(1)
    return torch.cat(found, dim=1)
