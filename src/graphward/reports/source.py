"""What a report is made from: a sweep's folder, or a saved run's."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from graphward.errors import InputError
from graphward.evaluation.mechanism import Mechanism
from graphward.experiments.result import Result
from graphward.sweeps.grid import AXES
from graphward.sweeps.rows import Row
from graphward.sweeps.store import Skipped, Store

MAKERS = "`bench` and `run --out` make some."


@dataclass(frozen=True)
class Source:
    rows: list[Row]
    failed: list[Row] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unfinished: int = 0
    summary: list[str] = field(default_factory=list)
    mechanism: Mechanism | None = None

    @classmethod
    def of(cls, folder: Path) -> Self:
        store = Store(folder)
        if not (manifests := store.manifests()) and Result.path(folder).exists():
            return cls._of_run(folder)
        rows, unfinished = store.rows()
        if not (done := [row for row in rows if row.error is None]):
            why = f"Every cell failed: {rows[0].error}" if rows else MAKERS
            raise InputError(f"{folder}: holds no results. {why}")
        skipped = dict.fromkeys(each for manifest in manifests for each in manifest.skipped)
        return cls(done, [row for row in rows if row.error], list(skipped), unfinished)

    @classmethod
    def _of_run(cls, folder: Path) -> Self:
        result = Result.load(folder)
        try:
            labels = {axis: str(result.settings[axis]["name"]) for axis in AXES}
            warnings = [text.removesuffix(".") for text in result.warnings]
            rows = [
                Row(labels, {}, seed, {k: e.values[i] for k, e in result.metrics.items()}, warnings)
                for i, seed in enumerate(result.settings["seeds"])
            ]
        except (LookupError, TypeError) as error:
            raise InputError(f"{Result.path(folder)}: is damaged ({error!r}).") from error
        if labels["defense"] != "none":
            rows = [*map(_undefended, rows), *rows]
        mechanism = Mechanism.load(folder) if Mechanism.path(folder).exists() else None
        return cls(rows, summary=result.summary, mechanism=mechanism)


def _undefended(row: Row) -> Row:
    """What the same run measured before its defense."""
    metrics = {name: row.metrics.get(f"{name}_undefended") for name in ("asr", "accuracy")}
    metrics |= {k: v for k, v in row.metrics.items() if "clean_model" in k or k == "base_rate"}
    return replace(row, labels=row.labels | {"defense": "none"}, metrics=metrics, warnings=[])
