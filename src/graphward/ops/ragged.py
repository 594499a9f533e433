"""Index arithmetic on ragged lists, stored as one flat tensor and a tensor of offsets."""

import torch
import torch.nn.functional as F
from torch import Tensor


def offsets(sizes: Tensor) -> Tensor:
    """`[2, 0, 3]` → `[0, 2, 2, 5]`."""
    return F.pad(sizes.cumsum(0), (1, 0))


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
