"""Run one experiment over several seeds."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphward.attacks.attack import Attack
from graphward.data.dataset import Dataset, Label
from graphward.data.sources import DataLike
from graphward.defenses.defense import Defense
from graphward.errors import InputError, unknown
from graphward.evaluation.intervals import Estimate
from graphward.evaluation.metrics import DIAGNOSTIC, METRICS, Values
from graphward.evaluation.soundness import in_words
from graphward.experiments.plan import Plan, Seeds, by_section, make_plan, parse_seeds
from graphward.experiments.result import FILE_NAME, Result, claim
from graphward.experiments.stages import Stages
from graphward.experiments.trial import Trial
from graphward.models.model import Architecture
from graphward.progress import Progress, reporting, track
from graphward.tasks.task import Task

STAGES = ("attack", "train", "control", "defense", "evaluate")


def run(
    dataset: DataLike,
    attack: str | Attack | None = "ba-logic",
    model: str | Architecture = "gcn",
    defense: str | Defense | None = None,
    *,
    task: str | None = None,
    seeds: Seeds = 5,
    target: Label | None = None,
    budget: float | None = None,
    surrogate: str | Architecture | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    reuse: Stages | None = None,
) -> Result:
    """Poison a dataset, train a victim on it, defend it, and measure all three.

    Args:
        dataset: A name, the path of a file, or a PyG `Data`.
        attack, model, defense: A name, or an object with its settings. `None` leaves one out.
        task: By default, what the data implies.
        seeds: A count, a range such as `"100-104"`, or the seeds themselves.
        target: The label that the attack aims at; by default the first in sorted order.
        budget: Hosts to poison: a count, or below 1 a share of the labelled training samples.
        surrogate: The attacker's own model; by default a GCN.
        settings: Any setting, as in `{"model.hidden": 64}`.
        out: A folder to save the result in.
        progress: Called with a label, the steps done and their total.
        reuse: Shares with other runs the stages that they have in common.

    Raises:
        InputError: Before any work, for a choice that cannot be used.
    """
    sections, chosen_seeds = by_section(settings), parse_seeds(seeds)
    if budget is not None:
        if "budget" in sections["threat"]:
            raise InputError("The budget is given twice: as an option and as threat.budget.")
        sections["threat"]["budget"] = budget
    plan = make_plan(dataset, task, attack, model, defense, surrogate, sections, device)
    data = plan.data.load(plan.task.name)
    label = _target(plan.task, data, target)
    if out is not None:
        claim(Path(out) / FILE_NAME)
    with reporting(progress):
        result = _run_seeds(plan, data, label, chosen_seeds, reuse)
    if out is not None:
        result.save(out)
    return result


def _target(task: Task, dataset: Dataset, wanted: Label | None) -> Label:
    if len(task.classes(dataset)) < 2:
        raise InputError(f"{dataset.name}: the labels have fewer than two classes.")
    labels = {str(label): label for label in task.targets(dataset)}
    if wanted is None:
        return next(iter(labels.values()))
    if str(wanted) not in labels:
        raise unknown("target class", str(wanted), labels)
    return labels[str(wanted)]


def _run_seeds(
    plan: Plan, dataset: Dataset, label: Label, seeds: list[int], reuse: Stages | None
) -> Result:
    target = plan.task.classes(dataset).index(label)
    rows: list[Values] = []
    seconds = dict.fromkeys(STAGES, 0.0)
    warned: dict[str, list[int]] = defaultdict(list)
    for seed in track(seeds, "Seeds"):
        trial = Trial(plan, dataset, target, seed, reuse)
        rows.append(trial.values)
        for warning in trial.warnings():
            warned[warning].append(seed)
        seconds = {stage: total + trial.seconds[stage] for stage, total in seconds.items()}

    metrics = {
        name: Estimate.of([row.get(name) for row in rows], METRICS.get(name, DIAGNOSTIC))
        for name in METRICS | rows[0]
    }
    means = {name: estimate.mean for name, estimate in metrics.items()}
    return Result(
        settings=plan.describe() | {"target": label, "seeds": seeds},
        warnings=[f"{text} ({_among(found, seeds)})." for text, found in warned.items()],
        summary=list(in_words(means, plan.defense is not None, plan.handed_over)),
        metrics=metrics,
        seconds=seconds,
    )


def _among(found: list[int], seeds: list[int]) -> str:
    if len(found) == len(seeds) > 1:
        return "every seed"
    return f"seed{'s' * (len(found) > 1)} {', '.join(map(str, found))}"
