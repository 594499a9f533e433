"""Find the records that a user names by id."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from graphward.data.dataset import Dataset
from graphward.data.reading import Reading, read_text
from graphward.data.tables.files import read_table
from graphward.data.tables.table import USUAL_NAMES, plain
from graphward.errors import InputError

Only = int | str | os.PathLike[str] | Iterable[Any]
"""An id, several, or pairs of them; or a file with one in each row."""


def records_of(dataset: Dataset, only: Only, arity: int) -> Tensor:
    """`[samples, arity]` numbers of records."""
    number = {str(name): record for record, name in enumerate(dataset.names)}
    if isinstance(only, int) or (isinstance(only, str) and only in number):
        where, rows = "only", [[str(only)]]
    elif isinstance(only, str | os.PathLike):
        where, rows = str(only), _rows(Path(only), arity, number)
    else:
        items = only.tolist() if hasattr(only, "tolist") else only
        listed = (item if isinstance(item, list | tuple) else [item] for item in items)
        where, rows = "only", [list(map(str, item)) for item in listed]
    if not rows or any(len(row) != arity for row in rows):
        raise InputError(f"{where}: needs {'ids' if arity == 1 else 'pairs of ids'}.")
    for name in (name for row in rows for name in row if name not in number):
        raise InputError(f'{where}: "{name}" is not an id in {dataset.name}.')
    return torch.tensor([[number[name] for name in row] for row in rows])


def _rows(path: Path, arity: int, known: dict[str, int]) -> list[list[str]]:
    if arity == 1:
        names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
        header = bool(names) and names[0] not in known and plain(names[0]) in USUAL_NAMES["id"]
        return [[name] for name in names[header:]]
    table = read_table(path, Reading(), lambda top: top[0] not in known)
    columns = [table.text(name).to_pylist() for name in list(table.columns)[:arity]]
    return list(map(list, zip(*columns, strict=True)))
