"""Read a collection of graphs in the text format of the TU datasets."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.data.dataset import Dataset
from graphward.errors import InputError
from graphward.settings import Settings

EDGES = "_A.txt"
PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "node_attributes")
MAX_BYTES = 2 << 30
"""The largest file that is read."""
MAX_VALUES = 1 << 30
"""The most values that one-hot node labels may take up."""


class TUSettings(Settings):
    attributes: bool = True
    """Use the nodes' numeric attributes, each standardised, beside their one-hot labels."""


def find_prefix(folder: Path) -> Path:
    """`folder/NAME`, or `folder/raw/NAME`, where `NAME_A.txt` is."""
    for place in (folder, folder / "raw"):
        found = sorted(path.name for path in place.glob(f"[!.]*{EDGES}"))
        if len(found) > 1:
            raise InputError(f"{place}: holds {', '.join(found)}. Give each its own folder.")
        if found:
            return place / found[0].removesuffix(EDGES)
    raise InputError(f"{folder}: not a TU folder. It has no NAME{EDGES}, directly or under raw/.")


def read_folder(folder: Path, settings: TUSettings) -> Dataset:
    prefix = find_prefix(folder)
    tensors = read_tu(prefix)
    dataset = collection(str(folder), tensors, settings)
    used = {_file(prefix, part) for part in PARTS if settings.attributes or part != PARTS[-1]}
    others = sorted(set(prefix.parent.glob("[!.]*_*.txt")) - used)
    return replace(
        dataset,
        classes=tuple(tensors["classes"].tolist()),
        skipped=tuple(f"{path.name}: not used" for path in others),
    )


def read_tu(prefix: Path) -> dict[str, Tensor]:
    """The files, checked against each other, with nodes from 0 and in the order of their graphs."""
    labels = _table(prefix, "graph_labels", columns=1).flatten()
    graph = _table(prefix, "graph_indicator", columns=1).flatten() - 1
    edges = _table(prefix, "A", columns=2) - 1
    _check_range(prefix, "graph_indicator", graph.unsqueeze(1), len(labels), "graphs with labels")
    _check_range(prefix, "A", edges, len(graph), "nodes")
    sizes = graph.bincount(minlength=len(labels))
    if not len(sizes) or not sizes.all():
        empty = int(sizes.argmin()) + 1 if len(sizes) else 1
        raise InputError(f"{_file(prefix, 'graph_indicator')}: graph {empty} has no nodes.")
    if len(across := (graph[edges[:, 0]] != graph[edges[:, 1]]).nonzero()):
        raise InputError(f"{_file(prefix, 'A')}: row {int(across[0]) + 1} joins two graphs.")

    order = graph.argsort(stable=True)
    classes, labels = labels.unique(return_inverse=True)
    tensors = {"edge_index": order.argsort()[edges.T], "labels": labels, "sizes": sizes}
    for part in PARTS[3:]:
        if _file(prefix, part).exists():
            table = _table(prefix, part)
            if len(table) != len(graph):
                raise InputError(
                    f"{_file(prefix, part)}: has {len(table):,} rows for {len(graph):,} nodes."
                )
            tensors[part] = table[order]
    return tensors | {"classes": classes}


def collection(name: str, tensors: dict[str, Tensor], settings: TUSettings) -> Dataset:
    """Nodes with nothing else get a constant: their degree would go stale when they are rewired."""
    blocks = {}
    if "node_labels" in tensors:
        kinds = [column.unique(return_inverse=True)[1] for column in tensors["node_labels"].T]
        if (width := sum(int(kind.max()) + 1 for kind in kinds)) * len(kinds[0]) > MAX_VALUES:
            raise InputError(f"{name}: {width:,} different node labels are too many to encode.")
        blocks["node labels (one-hot)"] = torch.cat([F.one_hot(kind) for kind in kinds], dim=1)
    if "node_attributes" in tensors and settings.attributes:
        values = tensors["node_attributes"]
        values = values / values.abs().amax(dim=0).clamp_min(1e-300)  # so that squares stay finite
        spread, centre = torch.std_mean(values, dim=0, correction=0)
        blocks["node attributes (standardised)"] = (values - centre) / spread.where(spread > 0, 1)
    blocks = blocks or {"a constant": torch.ones(int(tensors["sizes"].sum()), 1)}
    x = torch.cat([block.float() for block in blocks.values()], dim=1)
    dataset = Dataset.of(name, x, tensors["edge_index"], tensors["labels"], tensors["sizes"])
    return replace(dataset, columns={"features": list(blocks), "label": "graph labels"})


def _file(prefix: Path, part: str) -> Path:
    return prefix.with_name(f"{prefix.name}_{part}.txt")


def _table(prefix: Path, part: str, columns: int | None = None) -> Tensor:
    path = _file(prefix, part)
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):
            rows = np.loadtxt(filter(str.strip, file), delimiter=",", quotechar='"', ndmin=2)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{path}: {str(error).rstrip('.')}. It needs numbers between commas, as UTF-8 text."
        ) from error
    table = torch.from_numpy(rows).view(-1, rows.shape[1] if rows.size else columns or 1)
    if columns is not None and table.shape[1] != columns:
        raise InputError(f"{path}: has {table.shape[1]} values in a row; it needs {columns}.")
    whole = part != "node_attributes"
    fine = (table == table.long()) & (table.abs() < 2**53) if whole else table.isfinite()
    if len(wrong := (~fine).nonzero()):
        row, column = wrong[0].tolist()
        raise InputError(
            f"{path}: row {row + 1} holds {table[row, column]:g};"
            f" it needs {'whole' if whole else 'finite'} numbers."
        )
    return table.long() if whole else table


def _check_range(prefix: Path, part: str, table: Tensor, count: int, things: str) -> None:
    if len(wrong := ((table < 0) | (table >= count)).nonzero()):
        row, column = wrong[0].tolist()
        raise InputError(
            f"{_file(prefix, part)}: row {row + 1} names {table[row, column] + 1},"
            f" but the {things} are numbered 1 to {count:,}."
        )
