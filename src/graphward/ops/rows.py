"""Work on the rows of matrices that may be sparse or dense, without making a sparse one dense."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphward.ops.ragged import offsets, runs
from graphward.ops.sparse import Layout, Sparse

LOOKUPS = 1 << 20
"""About how many entries `row_dots` works on at a time."""


def filled(matrix: Sparse | Tensor) -> Tensor:
    """How many values of each row are not zero."""
    if isinstance(matrix, Tensor):
        return matrix.bool().sum(dim=1, dtype=torch.int32)
    return matrix.layout.row[matrix.values != 0].bincount(minlength=len(matrix))


def tidied(matrix: Sparse | Tensor) -> Sparse:
    """With no stored zeros, and with each row's columns in order."""
    if isinstance(matrix, Tensor):
        return Sparse.of(matrix)
    layout = matrix.layout
    order = (layout.row * layout.width + layout.col).argsort()
    order = order[matrix.values[order] != 0]
    tidy = Layout(offsets(filled(matrix)), layout.col[order], layout.width)
    return Sparse(tidy, matrix.values[order])


def stacked(matrices: Sequence[Sparse]) -> Sparse:
    """One below the other."""
    ptr = offsets(torch.cat([matrix.layout.ptr.diff() for matrix in matrices]))
    layout = Layout(ptr, torch.cat([m.layout.col for m in matrices]), matrices[0].layout.width)
    return Sparse(layout, torch.cat([matrix.values for matrix in matrices]))


def row_dots(left: Sparse | Tensor, rows: Tensor, right: Sparse | Tensor, others: Tensor) -> Tensor:
    """`left[rows[i]] · right[others[i]]` for each `i`. The `rows` must be in ascending order."""
    width = left.shape[1]
    if isinstance(left, Tensor):
        if isinstance(right, Tensor):
            return Layout.sort(rows, others, len(left), len(right))[0].dots(left, right)
        return _looked_up(right, others, left.flatten(), rows * width)
    if isinstance(right, Tensor):
        return _looked_up(left, rows, right.flatten(), others * width)
    # A few rows at a time are spread out in one small table, and wiped from it entry by entry.
    band = max(1, min(len(left), LOOKUPS // max(1, width)))
    table, dots = left.values.new_zeros(band * width), []
    sizes = (rows // band).unique_consecutive(return_counts=True)[1].tolist()
    for mine, theirs in zip(rows.split(sizes), others.split(sizes), strict=True):
        used, slots = mine.unique_consecutive(return_inverse=True)
        spread = left[used]
        at = spread.layout.row * width + spread.layout.col
        table[at] = spread.values
        dots.append(_looked_up(right, theirs, table, slots * width))
        table[at] = 0
    return torch.cat(dots)


def _looked_up(matrix: Sparse, rows: Tensor, table: Tensor, starts: Tensor) -> Tensor:
    """Each row's dot product with the stretch of a flat table that begins at its start."""
    dots = []
    for run in runs(matrix.layout.ptr.diff()[rows], LOOKUPS):
        chosen = matrix[rows[run]]
        at = starts[run].index_select(0, chosen.layout.row) + chosen.layout.col
        lookup = Sparse(Layout(chosen.layout.ptr, at, len(table)), chosen.values)
        dots.append(lookup @ table.unsqueeze(1))
    return torch.cat(dots).squeeze(1)
