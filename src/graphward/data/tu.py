"""Read a collection of graphs in the text format of the TU datasets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from graphward.data.arrays import CONSTANT_FEATURE
from graphward.data.dataset import UNLABELLED, Dataset
from graphward.data.encoding import Encoding, OneHot, Scaled
from graphward.data.reading import Reading
from graphward.data.tables.columns import encode, scaled
from graphward.data.tables.files import read_table
from graphward.data.tables.numbers import numbers
from graphward.data.tables.table import Table
from graphward.errors import InputError

MAX_GRAPHS = 100_000_000
EDGES = "_A.txt"
PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "node_attributes")


def find_prefix(folder: Path) -> Path:
    """`folder/NAME`, or `folder/raw/NAME`, where `NAME_A.txt` is."""
    for place in (folder, folder / "raw"):
        found = sorted(path.name for path in place.glob(f"[!.]*{EDGES}"))
        if len(found) > 1:
            raise InputError(f"{place}: holds {', '.join(found)}. Give each its own folder.")
        if found:
            return place / found[0].removesuffix(EDGES)
    raise InputError(f"{folder}: not a TU folder. It has no NAME{EDGES}, directly or under raw/.")


def read_folder(folder: Path, settings: Reading, known: Encoding | None) -> Dataset:
    settings.only("a TU folder", "attributes")
    prefix = find_prefix(folder)
    tensors = read_tu(prefix, labelled=known is None or part_file(prefix, "graph_labels").exists())
    dataset = collection(str(folder), tensors, settings.attributes, known)
    used = {part_file(prefix, part) for part in PARTS if settings.attributes or part != PARTS[-1]}
    others = sorted(set(prefix.parent.glob("[!.]*_*.txt")) - used)
    return replace(
        dataset,
        classes=tuple(tensors["classes"].tolist()),
        skipped=tuple(f"{path.name}: not used" for path in others),
    )


def read_tu(prefix: Path, labelled: bool = True) -> dict[str, Tensor]:
    """The files, checked against each other, with nodes from 0 and in the order of their graphs."""
    labels = _table(prefix, "graph_labels", columns=1).flatten() if labelled else None
    limit = MAX_GRAPHS if labels is None else len(labels)
    graph = _table(prefix, "graph_indicator", columns=1, limit=limit).flatten()
    edges = _table(prefix, "A", columns=2, limit=len(graph))
    sizes = graph.bincount(minlength=0 if labels is None else limit)
    if not sizes.all():
        empty = int(sizes.argmin()) + 1
        raise InputError(f"{part_file(prefix, 'graph_indicator')}: graph {empty} has no nodes.")
    if len(across := (graph[edges[:, 0]] != graph[edges[:, 1]]).nonzero()):
        raise InputError(f"{part_file(prefix, 'A')}: row {int(across[0]) + 1} joins two graphs.")

    order = graph.argsort(stable=True)
    unlabelled = sizes[:0], torch.full_like(sizes, UNLABELLED)
    classes, labels = unlabelled if labels is None else labels.unique(return_inverse=True)
    tensors = {"edge_index": order.argsort()[edges.T], "labels": labels, "sizes": sizes}
    for part in PARTS[3:]:
        if part_file(prefix, part).exists():
            table = _table(prefix, part)
            if len(table) != len(graph):
                raise InputError(
                    f"{part_file(prefix, part)}: has {len(table):,} rows for {len(graph):,} nodes."
                )
            tensors[part] = table[order]
    return tensors | {"classes": classes}


def collection(
    name: str, tensors: dict[str, Tensor], attributes: bool, known: Encoding | None = None
) -> Dataset:
    """Node labels are one-hot, and attributes standardised."""
    columns = {
        f"{part}[{place}]": column.numpy()
        for part in PARTS[3:]
        if part in tensors
        for place, column in enumerate(tensors[part].T)
    }
    steps: list[Scaled | OneHot] = [
        scaled(key, values, standardise=True)
        if key.startswith(PARTS[-1])
        else OneHot(column=key, values=list(map(str, np.unique(values))))
        for key, values in columns.items()
        if attributes or not key.startswith(PARTS[-1])
    ]
    encoding, nodes = known or Encoding(steps=steps), int(tensors["sizes"].sum())
    x = encode(Table.of(name, columns, np.arange(nodes) + 1), encoding.steps, fill=False)
    arrays = tensors["edge_index"], tensors["labels"], tensors["sizes"]
    dataset = Dataset.of(name, torch.from_numpy(x) if x.size else torch.ones(nodes, 1), *arrays)
    features = [step.column for step in encoding.steps] or [CONSTANT_FEATURE]
    return replace(dataset, encoding=encoding, columns={"features": features, "label": PARTS[2]})


def part_file(prefix: Path, part: str) -> Path:
    return prefix.with_name(f"{prefix.name}_{part}.txt")


def read_part(prefix: Path, part: str) -> Table:
    return read_table(part_file(prefix, part), Reading(), lambda _: False)


def _table(prefix: Path, part: str, columns: int | None = None, limit: int | None = None) -> Tensor:
    """With a `limit`, its values count from 1 to that, and are returned from 0."""
    table = read_part(prefix, part)
    if columns not in (None, len(table.columns)):
        raise InputError(
            f"{table.name}: has {len(table.columns)} values in a row; it needs {columns}."
        )
    parsed = {name: numbers(table, name).values for name in table.columns}
    values = torch.from_numpy(np.stack(list(parsed.values()), axis=1))
    whole = part != "node_attributes"
    fine = (values == values.long()) & (values.abs() < 2**53) if whole else values.isfinite()
    need = f"a {'whole' if whole else 'finite'} number"
    if limit is not None:
        fine, need = fine & (values >= 1) & (values <= limit), f"{need} from 1 to {limit:,}"
    for row, column in (~fine).nonzero()[:1].tolist():
        raise table.wrong(list(parsed)[column], row, f"but it needs {need}")
    return values.long() - int(limit is not None) if whole else values
