"""Move a real graph's edges until a chosen share of them join two nodes of one class."""

from dataclasses import replace

import torch
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.data.graph import Graph
from graphward.errors import InputError
from graphward.ops.edges import Edges, both_ways, distinct_pairs, pair_keys
from graphward.ops.ragged import offsets


def edge_homophily(graph: Graph, y: Tensor) -> float:
    """Among the edges between labelled nodes, the share whose ends are of one class."""
    alike, unlike = _kinds(graph, y)
    return float(alike.sum() / (alike | unlike).sum())


def rewired(graph: Graph, y: Tensor, homophily: float) -> Graph:
    """With as many edges, and as few of them moved as will do. Any at an unlabelled node stays.

    A moved edge keeps one end, unless that would repeat an edge, and gets a random new one.
    """
    alike, unlike = _kinds(graph, y)
    total = int((alike | unlike).sum())
    if not total:
        raise InputError("degrade.homophily: no edge joins two labelled nodes.")
    wanted = round(homophily * total)
    change = wanted - int(alike.sum())
    if not change:
        return graph
    _check_room(y, wanted if change > 0 else total - wanted, change > 0)
    surplus = (unlike if change > 0 else alike).nonzero().squeeze(1)
    moved = surplus[torch.randperm(len(surplus), device=y.device)[: abs(change)]]
    ends = graph.pairs[torch.randint_like(moved, 2), moved]
    rest = graph.pairs[:, torch.ones_like(alike).index_fill_(0, moved, False)]
    pairs = torch.cat([rest, _new_pairs(graph, y, ends, change > 0)], dim=1)
    return replace(graph, edges=Edges(both_ways(distinct_pairs(pairs, graph.nodes)), graph.nodes))


def _kinds(graph: Graph, y: Tensor) -> tuple[Tensor, Tensor]:
    one, other = y[graph.pairs]
    labelled = (one != UNLABELLED) & (other != UNLABELLED)
    return labelled & (one == other), labelled & (one != other)


def _check_room(y: Tensor, edges: int, alike: bool) -> None:
    """With half of the pairs left free, few draws fail."""
    sizes = y[y != UNLABELLED].bincount()
    partners = sizes - 1 if alike else sizes.sum() - sizes
    if 4 * edges > int((sizes * partners).sum()):
        raise InputError(
            f"degrade.homophily would join over half of all pairs {'in' if alike else 'across'}"
            f" classes. Choose a {'lower' if alike else 'higher'} one."
        )


def _new_pairs(graph: Graph, y: Tensor, ends: Tensor, alike: bool) -> Tensor:
    """As many distinct new pairs as there are `ends`."""
    by_class = y.argsort(stable=True)[int((y == UNLABELLED).sum()) :]
    starts = offsets(y[by_class].bincount())
    count, keys = len(ends), ends[:0]
    while len(keys) < count:
        start, stop = starts[y[ends]], starts[y[ends] + 1]
        # Going round, the other classes begin where a node's own class stops.
        first, choices = (start, stop - start) if alike else (stop, len(by_class) - stop + start)
        place = first + torch.randint_like(ends, 1 << 62) % choices
        pairs = torch.stack([ends, by_class[place % len(by_class)]])
        free = (pairs[0] != pairs[1]) & ~graph.edges.joins(pairs)
        keys = torch.cat([keys, pair_keys(pairs[:, free], graph.nodes)]).unique()
        ends = by_class[torch.randint_like(ends[: count - len(keys)], len(by_class))]
    return torch.stack([keys // graph.nodes, keys % graph.nodes])
