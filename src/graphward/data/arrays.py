"""Checks on a user's `x`, `edge_index` and `y`, from a file or from memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphward.data.dataset import PARTS, UNLABELLED, Dataset
from graphward.data.graph import Graph
from graphward.errors import InputError
from graphward.ops.features import Features
from graphward.ops.sparse import Layout, Sparse

ARRAYS = ("x", "edge_index", "y")
MASKS = {
    "train_mask": "train",
    "val_mask": "validation",
    "trusted_mask": "trusted",
    "test_mask": "test",
}
EXTRAS = ("edge_attr", "edge_weight", *MASKS)
DEGREE_FEATURES = "degree (one-hot, in powers of two)"
CONSTANT_FEATURE = "a constant"
"""For a collection of graphs, where a degree would go stale as soon as a trigger rewires it."""
DEGREE_BUCKETS = 16
MAX_FEATURE = 1e15
"""Beyond this, the squared length of a row overflows 32-bit floats."""


def from_arrays(
    name: str,
    arrays: Mapping[str, NDArray[Any]],
    directed: bool = False,
    sizes: Tensor | None = None,
    x: Tensor | Features | None = None,
) -> Dataset:
    """Without `y` a graph serves only for links and for prediction. With `sizes` it is several."""
    if "edge_index" not in arrays or not arrays.keys() & {"x", "y"}:
        key = "y" if "edge_index" in arrays else "edge_index"
        raise InputError(f'{name}: no array "{key}". Give edge_index, and x, y or both.')
    y = _labels(name, arrays["y"]) if "y" in arrays else _unlabelled(name, arrays["x"], sizes)
    if sizes is not None and (len(sizes) != len(y) or sizes.min() < 1):
        raise InputError(f"{name}: needs a node or more, and one label, for each graph.")
    nodes = len(y) if sizes is None else int(sizes.sum())
    edge_index = checked_edges(name, arrays["edge_index"], nodes)
    x, origin = checked_features(name, arrays["x"], nodes) if "x" in arrays else x, "x"
    if x is None:
        x, origin = torch.ones(nodes, 1), DEGREE_FEATURES if sizes is None else CONSTANT_FEATURE
    on_edges, *spare = [key for key in EXTRAS[:2] if key in arrays] or [""]
    attributes = _attributes(name, arrays.get(on_edges), edge_index.shape[1])
    masks = {key: arrays[key] for key in MASKS if key in arrays}
    roles = {"label": "y" * ("y" in arrays), "split": ", ".join(masks)}
    roles |= {"edge_attr": on_edges}
    dataset = Dataset.of(name, x, edge_index, y, sizes, directed=directed, attributes=attributes)
    return replace(
        dataset,
        graph=with_degree_features(dataset.graph) if origin == DEGREE_FEATURES else dataset.graph,
        parts=parts_of(name, masks, len(y)) if masks else None,
        skipped=tuple(f"{key}: not used, since there is an edge_attr" for key in spare),
        columns={"features": [origin], **{role: key for role, key in roles.items() if key}},
    )


def _unlabelled(name: str, x: NDArray[Any], sizes: Tensor | None) -> Tensor:
    return _labels(name, np.full(x.shape[:1] if sizes is None else len(sizes), UNLABELLED))


def parts_of(name: str, masks: Mapping[str, NDArray[Any]], count: int) -> Tensor:
    parts = np.full(count, -1)
    for key, mask in masks.items():
        if mask.shape != (count,) or not np.isin(mask, (0, 1)).all():
            raise InputError(
                f"{name}: {key} has shape {mask.shape}; it needs true or false for each of {count}"
                " nodes. Of several splits, choose one column."
            )
        if len(twice := np.flatnonzero((mask == 1) & (parts >= 0))):
            raise InputError(f"{name}: node {twice[0]} is in {key} and in another mask.")
        parts[mask == 1] = PARTS.index(MASKS[key])
    return torch.from_numpy(parts)


def _attributes(name: str, array: NDArray[Any] | None, edges: int) -> Tensor | None:
    if array is None:
        return None
    if (
        array.dtype.kind not in "biuf"
        or array.shape[:1] != (edges,)
        or not np.isfinite(array).all()
    ):
        raise InputError(f"{name}: edge_attr needs finite numbers for each of {edges} edges.")
    return torch.from_numpy(array.astype(np.int64 if array.dtype.kind in "iu" else np.float32))


def _whole_numbers(name: str, key: str, array: NDArray[Any]) -> Tensor:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name}: {key} holds {array.dtype} values; it needs whole numbers.")
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64, order="C")
    if len(wrong := np.argwhere(whole != array)):
        at = tuple(wrong[0].tolist())
        raise InputError(f"{name}: {key}{list(at)} is {array[at]}; it needs whole numbers.")
    return torch.from_numpy(whole)


def _labels(name: str, array: NDArray[Any]) -> Tensor:
    if not array.ndim or not array.size or array.size != len(array):
        raise InputError(f"{name}: y has shape {array.shape}; it needs one class number per node.")
    y = _whole_numbers(name, "y", array.reshape(-1))
    if y.min() < UNLABELLED:
        raise InputError(
            f"{name}: y[{y.argmin()}] is {y.min()}; classes are 0 or more, and -1 is unlabelled."
        )
    return y


def checked_edges(name: str, array: NDArray[Any], nodes: int) -> Tensor:
    if array.ndim != 2 or 2 not in array.shape:
        raise InputError(f"{name}: edge_index has shape {array.shape}; it needs to be 2 × m.")
    edge_index = _whole_numbers(name, "edge_index", array if len(array) == 2 else array.T)
    if len(wrong := ((edge_index < 0) | (edge_index >= nodes)).any(dim=0).nonzero()):
        edge = int(wrong[0])
        raise InputError(
            f"{name}: edge {edge} joins {edge_index[:, edge].tolist()}, but there are {nodes}"
            f" nodes, numbered 0 to {nodes - 1}."
        )
    return edge_index


def checked_features(name: str, array: NDArray[Any], nodes: int) -> Tensor:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name}: x holds {array.dtype} values; it needs numbers.")
    if array.ndim not in (1, 2) or len(array) != nodes or not array.size:
        raise InputError(
            f"{name}: x has shape {array.shape}; it needs a row for each of {nodes} nodes."
        )
    with np.errstate(over="ignore"):
        x = array.reshape(nodes, -1).astype(np.float32, order="C")
    if not -MAX_FEATURE <= x.min() <= x.max() <= MAX_FEATURE:
        row, col = np.argwhere(~(np.abs(x) <= MAX_FEATURE))[0]
        raise InputError(
            f"{name}: x[{row}, {col}] is {array.reshape(nodes, -1)[row, col]}; features must be"
            f" finite and within ±{MAX_FEATURE:g}. Fill in or rescale them."
        )
    return torch.from_numpy(x)


def with_degree_features(graph: Graph) -> Graph:
    degree = graph.edge_index[1].bincount(minlength=graph.nodes)
    bucket = (degree + 1).log2().ceil().long().clamp(max=DEGREE_BUCKETS - 1)
    layout = Layout(torch.arange(graph.nodes + 1), bucket, DEGREE_BUCKETS)
    return replace(graph, features=Features((Sparse.ones(layout),)))
