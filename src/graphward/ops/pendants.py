"""The parts of a graph that hang by one edge."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor


class Pendants(NamedTuple):
    """Both sides of every bridge, and every component, whose `stem` is -1."""

    head: Tensor
    stem: Tensor
    """The bridge joins `head`, on this side, to `stem`."""
    sums: Tensor
    """Of the values of this side's nodes."""


def pendants(pairs: Tensor, values: Tensor) -> Pendants:
    """`values` has a row of whole numbers for each node.

    Each edge outside a spanning tree adds a random number at one end and takes it from the other.
    An edge of the tree is a bridge where the numbers below it cancel.
    """
    from scipy.sparse.csgraph import breadth_first_order

    nodes, ends = len(values), pairs.numpy(force=True)
    component = components(pairs, nodes).numpy(force=True)
    roots = np.unique(component, return_index=True)[1]
    rooted = np.concatenate([ends, np.stack([np.full_like(roots, nodes), roots])], axis=1)
    order, parent = breadth_first_order(_matrix(rooted, nodes + 1), nodes, directed=False)

    one, other = ends[:, (parent[ends[0]] != ends[1]) & (parent[ends[1]] != ends[0])]
    sums = np.pad(values.numpy(force=True), ((0, 1), (0, 1)))
    tags = np.random.default_rng(0).integers(1, 1 << 40, len(one))
    np.add.at(sums[:, -1], one, tags)
    np.subtract.at(sums[:, -1], other, tags)
    above, starts = np.argsort(order)[parent[order[1:]]], [1]
    while starts[-1] < len(order):
        starts.append(1 + int(np.searchsorted(above, starts[-1])))
    for level in reversed(np.split(order, starts)[2:]):
        np.add.at(sums, parent[level], sums[level])

    below = np.flatnonzero((sums[:-1, -1] == 0) & (parent[:-1] != nodes))
    rest = sums[roots[component[below]]] - sums[below]
    found = (
        np.concatenate([below, parent[below], roots]),
        np.concatenate([parent[below], below, np.full_like(roots, -1)]),
        np.concatenate([sums[below], rest, sums[roots]])[:, :-1],
    )
    return Pendants(*(torch.from_numpy(each).long().to(values.device) for each in found))


def components(pairs: Tensor, nodes: int) -> Tensor:
    """The number of each node's component."""
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(_matrix(pairs.numpy(force=True), nodes), directed=False)
    return torch.from_numpy(component).long().to(pairs.device)


def _matrix(ends: np.ndarray, nodes: int) -> Any:
    from scipy.sparse import coo_array

    return coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(nodes, nodes))
