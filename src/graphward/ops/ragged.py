"""Index arithmetic on ragged lists, stored as one flat tensor and a tensor of offsets."""

import torch
import torch.nn.functional as F
from torch import Tensor


def offsets(sizes: Tensor) -> Tensor:
    """`[2, 0, 3]` → `[0, 2, 2, 5]`."""
    return F.pad(sizes.cumsum(0), (1, 0))


def ascending(keys: Tensor) -> Tensor:
    """The keys, sorted. On the CPU they are overwritten."""
    if not keys.is_cpu:
        return keys.sort().values
    keys.numpy().sort()  # about ten times as fast as PyTorch's
    return keys


def stable_order(keys: Tensor, bound: int) -> Tensor:
    """The stable argsort of keys from 0 to `bound`. NumPy sorts them five times as fast."""
    bits = len(keys).bit_length()
    if not keys.is_cpu or bound.bit_length() + bits > 62:
        return keys.argsort(stable=True)
    packed = (keys << bits).add_(torch.arange(len(keys), device=keys.device))
    return ascending(packed).bitwise_and_((1 << bits) - 1)


def enumerate_lists(sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Each item's list and its place in it: `[2, 0, 1]` → `[0, 0, 2]`, `[0, 1, 0]`."""
    owner = torch.repeat_interleave(sizes)
    return owner, torch.arange(len(owner), device=sizes.device) - offsets(sizes)[owner]


def take_lists(ptr: Tensor, lists: Tensor) -> tuple[Tensor, Tensor]:
    """The offsets of the chosen lists, laid end to end, and where their items come from."""
    start = ptr[lists]
    sizes = ptr[lists + 1] - start
    owner, place = enumerate_lists(sizes)
    return offsets(sizes), start[owner] + place


def ranks(scores: Tensor, owner: Tensor) -> Tensor:
    """Each item's place among those of its owner, from 0 for the highest score."""
    order = scores.argsort(descending=True, stable=True)
    order = order[owner[order].argsort(stable=True)]
    return torch.empty_like(order).index_copy_(0, order, enumerate_lists(owner.bincount())[1])


def top_share(scores: Tensor, owner: Tensor, share: float) -> Tensor:
    """A mask of each owner's highest scores: this share of them, rounded up."""
    return ranks(scores, owner) < (share * owner.bincount().double() - 1e-9)[owner]


def locate(table: Tensor, keys: Tensor) -> Tensor:
    """The position of each key in a table of distinct values, or -1."""
    if not len(table):
        return torch.full_like(keys, -1)
    ordered, position = table.sort()
    at = torch.searchsorted(ordered, keys.contiguous()).clamp_(max=len(table) - 1)
    return torch.where(ordered[at] == keys, position[at], -1)


def runs(costs: Tensor, limit: float) -> tuple[Tensor, ...]:
    """Cut `0 … len(costs)` into consecutive runs that each cost about `limit`."""
    run = (offsets(costs.double())[:-1] / limit).long()
    sizes = run.unique_consecutive(return_counts=True)[1]
    return tuple(torch.arange(len(costs), device=costs.device).split(sizes.tolist()))
