"""Turn whatever a user names as data into a dataset."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch

from graphward.catalogue import Catalogue
from graphward.data.arrays import ARRAYS, from_arrays
from graphward.data.coauthor import CS, Physics
from graphward.data.dataset import Dataset, Source
from graphward.data.digits import Digits
from graphward.data.flickr import Flickr
from graphward.data.npz import read_npz
from graphward.data.ogb import Arxiv, Products
from graphward.data.planetoid import CiteSeer, Cora, PubMed
from graphward.data.synthetic import Synthetic
from graphward.data.tu import TUSettings, read_folder
from graphward.data.tu_benchmarks import AIDS, NCI1, Enzymes, Mutag, Proteins
from graphward.errors import InputError
from graphward.settings import Settings

DATASETS = Catalogue[Source](
    "dataset", Source,
    Digits, Synthetic, Cora, CiteSeer, PubMed, CS, Physics, Flickr, Arxiv, Products,
    Mutag, Proteins, Enzymes, NCI1, AIDS,
)  # fmt: skip


@runtime_checkable
class PyGData(Protocol):
    """PyG's `Data`, recognised without the seconds that importing PyG takes."""

    @property
    def edge_index(self) -> Any: ...


DataLike = str | os.PathLike[str] | PyGData


@dataclass(frozen=True)
class Located:
    """Data that is known to exist. Named datasets are read only when `load` is called."""

    name: str
    tasks: tuple[str, ...]
    """The tasks that it supports; the first is its default."""
    settings: Settings
    load: Callable[[str], Dataset]


def locate(data: DataLike, overrides: Mapping[str, Any]) -> Located:
    if isinstance(data, str) and not _is_path(data):
        source = DATASETS[data].parse("dataset", overrides)
        return Located(source.name, source.tasks, source, source.load)
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path is not None and path.is_dir():
        settings: Settings = (folder := TUSettings.parse("dataset", overrides))
        dataset = read_folder(path, folder)
    else:
        settings = Settings.parse("dataset", overrides)
        dataset = _adopt(data) if path is None else _read(path)
    return Located(dataset.name, dataset.tasks, settings, lambda _: dataset)


def _is_path(text: str) -> bool:
    path = Path(text)
    named = text.lower() in DATASETS.entries
    return not named and bool(text) and (path.name != text or bool(path.suffix) or path.exists())


def _read(path: Path) -> Dataset:
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path}: not an .npz file. Save x, edge_index and y with numpy.savez.")
    return read_npz(path)


def _adopt(data: object) -> Dataset:
    if not isinstance(data, PyGData):
        raise InputError(f"data must be a name, a path or a PyG Data, not {type(data).__name__}.")
    given = {key: getattr(data, key, None) for key in ARRAYS}
    arrays = {
        key: torch.as_tensor(value).to_dense().numpy(force=True)
        for key, value in given.items()
        if value is not None
    }
    return from_arrays(type(data).__name__, arrays)
