"""GraphLIME (Huang et al. 2020): the features that explain the predictions around a node."""

from collections.abc import Iterator

import torch
from torch import Tensor

from graphward.data.graph import Graph
from graphward.models.model import Model
from graphward.ops.hashing import scattered
from graphward.ops.ragged import ranks
from graphward.scores.embeddings import node_outputs
from graphward.scores.hsic import MAX_CANDIDATES, Relevance, hsic_lasso
from graphward.tasks.samples import Samples

HOPS = 2
MAX_ENTRIES = 1 << 24
"""About how many entries the kernels of the nodes that are explained together may have."""


@torch.no_grad()
def graphlime(model: Model, samples: Samples, points: int, penalty: float) -> Relevance:
    """Each node's HSIC lasso, over at most `points` nodes within two hops of it.

    The predictions are made within that neighbourhood, so nothing else in the graph changes them.
    """
    parts = [_explained(model, chunk, points, penalty) for chunk in samples.chunks(HOPS)]
    return Relevance(*map(torch.cat, zip(*parts, strict=True)))


def _explained(model: Model, samples: Samples, points: int, penalty: float) -> Relevance:
    copies = samples.copies(HOPS)
    features = copies.graph.features
    around = Graph.of(features, copies.edge_index, attributes=copies.graph.edge_attr)
    p = node_outputs(model.eval(), copies.on(around))[0].softmax(dim=1)
    table = _nearest(copies, points)
    found = Relevance(*p.new_zeros(2, len(samples), features.width))
    for batch, nodes in _batches(table, features.width):
        present, nodes = nodes >= 0, torch.where(nodes >= 0, nodes, nodes[:, :1])
        x = features[nodes.flatten()].dense().unflatten(0, nodes.shape)
        found.coefficient[batch], found.dependence[batch] = hsic_lasso(
            x, p[nodes], present, penalty
        )
    return found


def _nearest(copies: Samples, points: int) -> Tensor:
    """`[samples, points]` nodes, nearest first and then by a hash of their ids; -1 past the end."""
    assert copies.owner is not None
    source, target = copies.edge_index
    nearness = scattered(copies.graph.ids).double()
    nearness[source[target < len(copies)]] += 2
    nearness[: len(copies)] += 4
    place = ranks(nearness, copies.owner)
    taken = (place < points).nonzero().squeeze(1)
    table = place.new_full((len(copies), int(place[taken].max()) + 1), -1)
    return table.index_put_((copies.owner[taken], place[taken]), taken)


def _batches(table: Tensor, width: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Rows of like length, and their part of the table."""
    sizes = (table >= 0).sum(dim=1)
    entries = table.shape[1] ** 2 * width + min(width, MAX_CANDIDATES) ** 2
    for batch in sizes.argsort(stable=True).split(max(1, MAX_ENTRIES // entries)):
        yield batch, table[batch, : int(sizes[batch[-1]])]
