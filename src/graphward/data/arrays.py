"""Checks on a user's `x`, `edge_index` and `y`, from a file or from memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Dataset
from graphward.errors import InputError
from graphward.ops.edges import distinct_pairs

ARRAYS = ("x", "edge_index", "y")
DEGREE_BUCKETS = 16
MAX_FEATURE = 1e15
"""Beyond this, the squared length of a row overflows 32-bit floats."""


def from_arrays(name: str, arrays: Mapping[str, NDArray[Any]]) -> Dataset:
    """Without `y` the graph serves only for link prediction."""
    if "edge_index" not in arrays or not arrays.keys() & {"x", "y"}:
        key = "y" if "edge_index" in arrays else "edge_index"
        raise InputError(f'{name}: no array "{key}". Give edge_index, and x, y or both.')
    unlabelled = np.full(arrays["x"].shape[:1], UNLABELLED) if "x" in arrays else np.empty(0)
    y = _labels(name, arrays.get("y", unlabelled))
    edge_index = _edges(name, arrays["edge_index"], len(y))
    if "x" in arrays:
        x, origin = _features(name, arrays["x"], len(y)), "x"
    else:
        x, origin = _degree_features(edge_index, len(y)), "degree (one-hot, in powers of two)"
    dataset = Dataset.of(name, x, edge_index, y)
    label = {"label": "y"} if "y" in arrays else {}
    return replace(dataset, columns={"features": [origin], **label})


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


def _edges(name: str, array: NDArray[Any], nodes: int) -> Tensor:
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


def _features(name: str, array: NDArray[Any], nodes: int) -> Tensor:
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


def _degree_features(edge_index: Tensor, nodes: int) -> Tensor:
    degree = distinct_pairs(edge_index, nodes).flatten().bincount(minlength=nodes)
    bucket = (degree + 1).log2().ceil().long().clamp(max=DEGREE_BUCKETS - 1)
    return F.one_hot(bucket, DEGREE_BUCKETS).float()
