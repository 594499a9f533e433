"""A dataset as graphward saves it."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from graphward.data.arrays import checked_features, from_arrays
from graphward.data.dataset import UNLABELLED, Dataset, Label
from graphward.data.encoding import Encoding
from graphward.data.reading import check_size
from graphward.errors import InputError
from graphward.ops.features import DENSE_SHARE, Features
from graphward.ops.sparse import Layout, Sparse
from graphward.storage import Document, Folder


class StoredData(Document):
    """Its tensors are `edge_index`, `y`, `x` or `x_index` and `x_values`, and perhaps more."""

    stem = "data"

    ids: list[Label]
    classes: list[Label]
    features: int
    directed: bool
    encoding: Encoding | None


def save_dataset(dataset: Dataset, folder: Folder) -> None:
    graph, features = dataset.graph, dataset.graph.features
    tensors: dict[str, Any] = {"edge_index": graph.edge_index, "y": dataset.y}
    if features.filled().sum() < DENSE_SHARE / 2 * len(features) * features.width:
        x = features.sparse()
        tensors |= {"x_index": torch.stack([x.layout.row, x.layout.col]), "x_values": x.values}
    else:
        tensors["x"] = features.dense()
    optional = {"sizes": dataset.sizes, "parts": dataset.parts}
    optional["edge_attr"] = graph.edge_attr
    StoredData(
        ids=list(dataset.names),
        classes=list(dataset.classes),
        features=features.width,
        directed=dataset.directed,
        encoding=dataset.encoding,
    ).save(folder, tensors | {key: value for key, value in optional.items() if value is not None})


def load_dataset(folder: Folder) -> Dataset:
    stored, tensors, name = StoredData.load(folder), StoredData.tensors(folder), str(folder)
    try:
        y, sizes, parts = (
            tensors["y"].long(),
            tensors.pop("sizes", None),
            tensors.pop("parts", None),
        )
        nodes = len(y) if sizes is None else int(sizes.sum())
        check_size(name, nodes, stored.features)
        sparse = None if "x" in tensors else _sparse(name, tensors, nodes, stored.features)
        counts = {len(each) for each in (y, stored.ids, sizes, parts) if each is not None}
        if len(counts) > 1 or y.max() >= len(stored.classes) or y.min() < UNLABELLED:
            raise ValueError("its ids, labels and classes do not match")
        arrays = {key: tensor.numpy() for key, tensor in tensors.items()}
    except (KeyError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name}: the saved data is damaged ({error}).") from error
    return replace(
        from_arrays(name, arrays, stored.directed, sizes, sparse),
        y=y,
        classes=tuple(stored.classes),
        ids=stored.ids,
        parts=parts,
        encoding=stored.encoding,
    )


def _sparse(name: str, tensors: dict[str, Tensor], nodes: int, width: int) -> Features:
    (row, column), values = tensors["x_index"].long(), tensors["x_values"]
    inside = (row >= 0) & (row < nodes) & (column >= 0) & (column < width)
    if len((row * width + column).unique()) != len(values) or not inside.all():
        raise ValueError("x_index does not name one place for each of x_values")
    layout, order = Layout.sort(row, column, nodes, width)
    values = checked_features(name, values.numpy(), len(values)) if len(values) else values.float()
    return Features((Sparse(layout, values.flatten()[order]),)).rebuilt()
