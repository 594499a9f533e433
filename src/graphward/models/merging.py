"""A training batch in which nodes with the same computation tree share one row."""

from dataclasses import dataclass, replace
from itertools import islice, pairwise
from weakref import WeakKeyDictionary

from torch import Tensor

from graphward.ops.block import Block
from graphward.ops.features import Features
from graphward.ops.trees import levels, routes_between
from graphward.tasks.anchors import Anchors
from graphward.tasks.samples import Samples

MAX_DISTINCT = 0.5
"""With a larger share of distinct feature rows, merging saves less than it costs."""


@dataclass(frozen=True)
class Merged:
    features: Features
    blocks: list[Block]
    counts: list[Tensor]
    """For each layer, how many nodes each row stands for."""
    samples: Samples
    """The batch, with rows of the last layer as its anchors."""


_known: WeakKeyDictionary[Samples, dict[int, Merged | None]] = WeakKeyDictionary()


def merged(batch: Samples, depth: int) -> Merged | None:
    """`None` where it does not pay. It is kept for as long as the batch is."""
    by_depth = _known.setdefault(batch, {})
    if depth not in by_depth:
        by_depth[depth] = _merge(batch, depth)
    return by_depth[depth]


def _merge(batch: Samples, depth: int) -> Merged | None:
    graph = batch.graph
    if graph.weight is not None or graph.outside is not None:
        return None
    heights = levels(graph.features.dense(), graph.edges)
    rows = next(heights)
    if len(rows.example) > MAX_DISTINCT * graph.nodes:
        return None
    layers = list(islice(heights, depth))
    routes = (routes_between(graph.edges, *pair) for pair in pairwise([rows, *layers]))
    return Merged(
        graph.features[rows.example],
        [Block(each, None, graph.degree) for each in routes],
        [layer.counts for layer in layers],
        replace(batch, anchors=Anchors(layers[-1].tree[batch.anchors.nodes], batch.anchors.ptr)),
    )
