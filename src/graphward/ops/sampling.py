"""Parts of a sparse matrix, chosen or drawn at random."""

import torch
from torch import Tensor

from graphward.ops.ragged import offsets
from graphward.ops.sparse import Layout, Sparse


def kept(matrix: Sparse, keep: Tensor) -> Sparse:
    """With only the entries that the mask keeps."""
    layout, entries = _kept(matrix.layout, keep)
    return Sparse(layout, matrix.values.index_select(0, entries))


def induced(layout: Layout, nodes: Tensor) -> tuple[Layout, Tensor]:
    """A square layout among `nodes`, numbered in their order, and which entries it holds."""
    rows, entries = layout.take(nodes)
    col = places(nodes, layout.width)[rows.col]
    inside, taken = _kept(Layout(rows.ptr, col, len(nodes)), col >= 0)
    return inside, entries[taken]


def places(nodes: Tensor, count: int) -> Tensor:
    """For each of `count` nodes, its position in `nodes`, or -1."""
    position = torch.arange(len(nodes), device=nodes.device)
    return nodes.new_full((count,), -1).index_copy_(0, nodes, position)


def column_squares(matrix: Sparse) -> Tensor:
    """The squared length of each column."""
    values = matrix.values.detach()
    return values.new_zeros(matrix.layout.width).index_add_(0, matrix.layout.col, values.square())


def drawn(odds: Tensor, count: int) -> Tensor:
    """Positions drawn with replacement. `torch.multinomial` stops at 2²⁴ of them."""
    totals = odds.cumsum(0, dtype=torch.float64)
    spots = torch.rand(count, dtype=torch.float64, device=odds.device) * totals[-1]
    return torch.searchsorted(totals, spots, right=True)


def sampled_columns(matrix: Sparse, draws: int) -> tuple[Sparse, Tensor]:
    """Columns drawn in proportion to their length, and which they are.

    They are scaled so that `sample @ h[columns]` is `matrix @ h` on average.
    """
    lengths = column_squares(matrix).sqrt()
    columns, counts = drawn(lengths, draws).unique(return_counts=True)
    scale = counts * lengths.sum() / (draws * lengths[columns])
    col = places(columns, len(lengths))[matrix.layout.col]
    layout, entries = _kept(Layout(matrix.layout.ptr, col, len(columns)), col >= 0)
    return Sparse(layout, matrix.values[entries] * scale[layout.col]), columns


def walked(layout: Layout, roots: Tensor, steps: int) -> Tensor:
    """`[steps + 1, roots]` nodes of uniform random walks. One that has no way on stays put."""
    path = [roots]
    for _ in range(steps if len(layout.col) else 0):
        start = layout.ptr[path[-1]]
        ways = layout.ptr[path[-1] + 1] - start
        choice = (torch.rand(len(roots), dtype=torch.float64, device=roots.device) * ways).long()
        path.append(layout.col[(start + choice) * (ways > 0)].where(ways > 0, path[-1]))
    return torch.stack(path)


def _kept(layout: Layout, keep: Tensor) -> tuple[Layout, Tensor]:
    entries = keep.nonzero().squeeze(1)
    return Layout(offsets(keep)[layout.ptr], layout.col[entries], layout.width), entries
