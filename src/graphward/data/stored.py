"""A dataset as graphward saves it."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from graphward.data.arrays import from_arrays
from graphward.data.dataset import UNLABELLED, Dataset, Label
from graphward.data.encoding import Encoding
from graphward.data.reading import check_size
from graphward.errors import InputError
from graphward.ops.features import DENSE_SHARE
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
    graph, x = dataset.graph, dataset.graph.features.dense()
    tensors: dict[str, Any] = {"edge_index": graph.edge_index, "y": dataset.y, "x": x}
    if x.count_nonzero() < DENSE_SHARE / 2 * x.numel():
        index = tensors.pop("x").nonzero().T
        tensors |= {"x_index": index, "x_values": x[index[0], index[1]]}
    optional = {"sizes": dataset.sizes, "parts": dataset.parts}
    optional["edge_attr"] = graph.edge_attr
    StoredData(
        ids=list(dataset.names),
        classes=list(dataset.classes),
        features=x.shape[1],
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
        tensors["x"] = _features(tensors, nodes, stored.features)
        counts = {len(each) for each in (y, stored.ids, sizes, parts) if each is not None}
        if len(counts) > 1 or y.max() >= len(stored.classes) or y.min() < UNLABELLED:
            raise ValueError("its ids, labels and classes do not match")
        arrays = {key: tensor.numpy() for key, tensor in tensors.items()}
    except (KeyError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name}: the saved data is damaged ({error}).") from error
    return replace(
        from_arrays(name, arrays, stored.directed, sizes),
        y=y,
        classes=tuple(stored.classes),
        ids=stored.ids,
        parts=parts,
        encoding=stored.encoding,
    )


def _features(tensors: dict[str, Tensor], nodes: int, width: int) -> Tensor:
    if "x" in tensors:
        return tensors["x"]
    return torch.zeros(nodes, width).index_put_(tuple(tensors["x_index"]), tensors["x_values"])
