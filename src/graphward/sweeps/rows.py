"""Results as rows: one for each combination and seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from graphward.evaluation.metrics import METRICS, Values
from graphward.storage import csv_text
from graphward.sweeps.grid import AXES, Value


@dataclass(frozen=True)
class Row:
    labels: dict[str, str]
    given: dict[str, Value]
    seed: int
    metrics: Values
    warnings: list[str]
    error: str | None = None

    def value(self, axis: str) -> Value | None:
        return self.labels[axis] if axis in AXES else self.given.get(axis)


def swept(rows: Sequence[Row]) -> list[str]:
    """The settings that vary for some one dataset, attack, model and defense."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.labels.values())].append(row.given)
    keys = dict.fromkeys(key for row in rows for key in row.given if key not in AXES)
    return [
        key
        for key in keys
        if any(len({given.get(key) for given in group}) > 1 for group in groups.values())
    ]


def metric_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys([*METRICS, *(name for row in rows for name in row.metrics)]))


def rows_as_csv(rows: Sequence[Row]) -> str:
    settings, metrics = swept(rows), metric_names(rows)
    cells = (
        [
            *map(row.value, AXES),
            row.seed,
            *map(row.value, settings),
            *map(row.metrics.get, metrics),
            "; ".join(row.warnings),
            row.error,
        ]
        for row in rows
    )
    return csv_text([[*AXES, "seed", *settings, *metrics, "warnings", "error"], *cells])
