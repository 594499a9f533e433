"""What a table says of each of its records, be they nodes or molecules: its class and its part."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Label
from graphward.data.reading import Reading
from graphward.data.tables.labels import (
    FEW_CLASSES,
    label_column,
    read_labels,
    read_split,
    split_columns,
)
from graphward.data.tables.table import Table

CANDIDATES = 8


@dataclass(frozen=True)
class Records:
    y: Tensor
    classes: tuple[Label, ...]
    parts: Tensor | None
    roles: dict[str, str]
    """The column that serves each role."""
    free: list[str]
    """The columns that serve none."""
    doubt: str | None

    @classmethod
    def of(cls, table: Table, reading: Reading, roles: dict[str, str]) -> Self:
        split = split_columns(table, reading)
        free = [name for name in table.columns if name not in (*roles.values(), *split)]
        roles = roles | ({"split": ", ".join(split)} if split else {})
        classes: tuple[Label, ...] = ()
        y, doubt = torch.full((len(table),), UNLABELLED), None
        if label := label_column(table, reading, free):
            roles, (y, classes) = roles | {"label": label}, read_labels(table, label, reading)
        elif free:
            few = [name for name in free if 1 < len(table.text(name).unique()) <= FEW_CLASSES]
            listed = ", ".join(few[-CANDIDATES:] or free[-CANDIDATES:])
            doubt = (
                f"{table.name}: no column is named as the label. Give --label, such as: {listed}."
            )
        parts = read_split(table, split)
        return cls(y, classes, parts, roles, [name for name in free if name != label], doubt)

    def fields(self) -> dict[str, Any]:
        """As fields of a `Dataset`."""
        return {"y": self.y, "classes": self.classes, "parts": self.parts, "doubt": self.doubt}
