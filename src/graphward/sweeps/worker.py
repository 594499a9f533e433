"""Compute cells one after another, keeping only the stages that the next may share."""

import platform
import traceback
from functools import cache
from importlib.metadata import version

from graphward.errors import InputError
from graphward.experiments.run import STAGES, left_out
from graphward.experiments.stages import Stages
from graphward.experiments.trial import Trial
from graphward.sweeps.cells import Cell
from graphward.sweeps.store import CellResult


class Worker:
    def __init__(self) -> None:
        self._stages = Stages()
        self._split = self._poisoning = ""

    def compute(self, cell: Cell) -> CellResult:
        if cell.split != self._split:
            self._stages = Stages()
        if cell.poisoning != self._poisoning:
            self._stages.forget_poisonings()
        self._split, self._poisoning = cell.split, cell.poisoning
        target = cell.plan.task.classes(cell.dataset).index(cell.target)
        trial = Trial(cell.plan, cell.dataset, target, cell.seed, self._stages)
        try:
            metrics, warnings = trial.values, [*left_out(cell.dataset), *trial.warnings()]
            seconds = {stage: trial.seconds[stage] for stage in STAGES}
            return _result(
                cell, metrics=metrics, warnings=warnings, seconds=seconds, hosts=trial.hosts
            )
        except (Exception, SystemExit) as error:
            return failure(cell, error)


def failure(cell: Cell, error: BaseException) -> CellResult:
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return _result(cell, error=text, traceback="".join(traceback.format_exception(error)))


def _result(cell: Cell, **outcome: object) -> CellResult:
    settings = cell.plan.describe() | {"target": cell.target, "data_sha256": cell.dataset.digest}
    return CellResult.model_validate(
        {"key": cell.key, "run": cell.arguments, "settings": settings, "versions": _versions()}
        | outcome
    )


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("graphward", "torch", "torch-geometric")}
    return libraries | {"python": platform.python_version()}
