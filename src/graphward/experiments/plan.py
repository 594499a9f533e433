"""Resolve and check every choice of an experiment, before any work is done."""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

import torch

from graphward.attacks import ATTACKS
from graphward.attacks.attack import Attack
from graphward.catalogue import Catalogue, Entry
from graphward.data.sources import DataLike, Located, locate
from graphward.defenses import DEFENSES
from graphward.defenses.defense import NEEDS_TRUSTED, Defense
from graphward.errors import InputError, Unsupported, unknown
from graphward.evaluation.measure import EvaluationSettings
from graphward.evaluation.threat import ThreatSettings
from graphward.models import MODELS
from graphward.models.choice import ModelLike, choose_model
from graphward.models.model import Architecture
from graphward.models.weights import Pretrained, Weights
from graphward.saved.folders import model_folder
from graphward.saved.models import SavedModel
from graphward.settings import SECTIONS, Sections, Settings
from graphward.storage import Folder
from graphward.tasks import TASKS
from graphward.tasks.degradation import Degradation
from graphward.tasks.split import SplitSettings
from graphward.tasks.task import Task
from graphward.training.seeds import find_device
from graphward.training.trainer import Trainer, TrainSettings

PLAIN_SECTIONS: dict[str, type[Settings]] = {
    "split": SplitSettings,
    "degrade": Degradation,
    "threat": ThreatSettings,
    "train": TrainSettings,
    "evaluation": EvaluationSettings,
}
MAX_SEEDS = 10_000
Seeds = int | str | Iterable[int]


@dataclass(frozen=True)
class Plan:
    data: Located
    task: Task
    split: SplitSettings
    degrade: Degradation
    threat: ThreatSettings
    attack: Attack | None
    surrogate: Trainer
    victim: Trainer
    defense: Defense | None
    evaluation: EvaluationSettings
    device: torch.device

    @property
    def handed_over(self) -> bool:
        return self.attack is not None and self.attack.hands_over

    @property
    def uses_surrogate(self) -> bool:
        return self.attack is not None and self.attack.uses_surrogate

    @property
    def poisoning(self) -> Hashable:
        """All that decides the attack's work, given a split and a target."""
        return self.attack, self.threat, self.surrogate, self.victim if self.handed_over else None

    def splitting(self, target: int) -> Hashable:
        """All that decides the split, given the data and a seed."""
        return self.task.name, self.split, self.degrade, target if self.degrade.aimed else None

    def describe(self) -> dict[str, Any]:
        """Every setting, as plain data."""
        return {
            "dataset": {"name": self.data.name, **self.data.settings.plain()},
            "task": self.task.name,
            "split": self.split.plain(),
            "degrade": self.degrade.plain(),
            "threat": self.threat.plain(),
            "attack": _named(self.attack),
            "surrogate": _named(self.surrogate.architecture if self.uses_surrogate else None),
            "model": _named(self.victim.architecture),
            "train": self.victim.settings.plain(),
            "defense": _named(self.defense),
            "evaluation": self.evaluation.plain(),
            "device": str(self.device),
            "threads": torch.get_num_threads(),
        }


def make_plan(
    dataset: DataLike,
    task: str | None,
    attack: str | Attack | type[Attack] | None,
    model: ModelLike | Folder,
    defense: str | Defense | type[Defense] | None,
    surrogate: ModelLike | None,
    sections: Sections,
    device: str,
    weights: Folder | None = None,
    find: Callable[[DataLike, Mapping[str, Any]], Located] = locate,
) -> Plan:
    data, setting, victim = choose_victim(dataset, task, model, weights, sections, find)
    defaults = {name: dict(setting.defaults.get(name, {})) for name in SECTIONS}
    given = {name: defaults[name] | sections[name] for name in SECTIONS}
    attacker = optional(ATTACKS, attack, setting, sections["attack"])
    stand_in = choose_model(
        "gcn" if surrogate is None else surrogate,
        setting.name,
        sections["surrogate"],
        defaults["model"],
        "surrogate",
    )
    if attacker is None and sections["threat"]:
        raise InputError(f"threat.{min(sections['threat'])} has no effect without an attack.")
    if (surrogate is not None or sections["surrogate"]) and not (
        attacker and attacker.uses_surrogate
    ):
        name = attacker.name if attacker else "none"
        raise InputError(f'attack "{name}" uses no surrogate with these settings; leave it out.')
    plan = Plan(
        data=data,
        task=setting,
        split=SplitSettings.parse("split", given["split"]),
        degrade=Degradation.parse("degrade", given["degrade"]),
        threat=ThreatSettings.parse("threat", given["threat"]),
        attack=attacker,
        # The attacker knows nothing of the victim, so `train.*` does not reach the surrogate.
        surrogate=Trainer(stand_in, TrainSettings.parse("train", defaults["train"])),
        victim=victim,
        defense=optional(DEFENSES, defense, setting, sections["defense"]),
        evaluation=EvaluationSettings.parse("evaluation", given["evaluation"]),
        device=find_device(device),
    )
    _check_pairings(plan, sections)
    return plan


def choose_victim(
    dataset: DataLike,
    task: str | None,
    model: ModelLike | Folder,
    weights: Folder | None,
    sections: Sections,
    find: Callable[[DataLike, Mapping[str, Any]], Located] = locate,
) -> tuple[Located, Task, Trainer]:
    """The data and its task too, since a saved model decides how they are read."""
    folder = _saved_folder(model)
    saved = folder and SavedModel.load(folder)
    data = (saved.locate if saved else find)(dataset, sections["dataset"])
    setting = choose_task(task or (saved.task if saved else None), data)
    if data.own and data.own.doubt and (task or "").lower() != "link":
        raise InputError(f"{data.own.doubt} To predict links, give --task link.")
    if folder and saved:
        if weights or sections["model"] or setting.name != saved.task:
            raise InputError(f"{folder}: a saved model has its own task, weights and settings.")
        victim: Architecture = saved.pretrained(folder)
        data = replace(data, load=partial(saved.fitting, data.load))
    else:
        defaults = setting.defaults.get("model")
        victim = choose_model(cast(ModelLike, model), setting.name, sections["model"], defaults)
        victim = Pretrained(base=victim, weights=Weights.read(weights)) if weights else victim
    training = TrainSettings.parse(
        "train", {**setting.defaults.get("train", {}), **sections["train"]}
    )
    if "batch_size" in sections["train"] and not (setting.batched or training.fanout):
        raise InputError(
            f"train.batch_size has no effect: without train.fanout the {setting.name} task has one"
            " batch."
        )
    if training.fanout and (setting.batched or victim.sampled):
        whose = "the graph task" if setting.batched else f'model "{victim.name}"'
        raise Unsupported(f"train.fanout does not apply to {whose}, which has batches of its own.")
    return data, setting, Trainer(victim, training)


def _check_pairings(plan: Plan, sections: Sections) -> None:
    own, defense, victim = plan.data.own, plan.defense, plan.victim.architecture
    own_split = own and own.parts is not None and plan.split.own and plan.task.arity == 1
    for key in sorted(sections["split"].keys() - {"own", "trusted"}) if own_split else ():
        raise InputError(f"split.{key} has no effect: the data has its own. Set split.own=false.")
    stand_in = plan.surrogate.architecture
    if reason := stand_in.refusal("surrogate"):
        raise Unsupported(f'model "{stand_in.name}" cannot be a surrogate: {reason}')
    if defense and (reason := victim.refusal("defended") or defense.refusal(victim)):
        raise Unsupported(f'defense "{defense.name}" cannot defend model "{victim.name}": {reason}')
    if defense and "trusted" in defense.needs and not (plan.split.trusted or own_split):
        raise Unsupported(f'defense "{defense.name}" needs {NEEDS_TRUSTED}.')


def _saved_folder(model: object) -> Path | None:
    named = isinstance(model, str) and (model.lower() in MODELS.entries or not Path(model).exists())
    return model_folder(model) if isinstance(model, str | os.PathLike) and not named else None


def choose_task(name: str | None, data: Located) -> Task:
    name = (name or data.tasks[0]).lower()
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    if name not in data.tasks:
        raise Unsupported(f"{data.name} has no {name} task. Choose from: {', '.join(data.tasks)}.")
    return TASKS[name]


def parse_seeds(seeds: Seeds) -> list[int]:
    """A count, a range such as `100-104`, or the seeds themselves."""
    chosen: range | list[int] = []
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        listed = list(map(str, islice(seeds, MAX_SEEDS + 1)))
        chosen = list(dict.fromkeys(map(int, listed))) if all(map(str.isdecimal, listed)) else []
    elif match := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", str(seeds).strip()):
        chosen = range(int(match[1]), int(match[2]) + 1) if match[2] else range(int(match[1]))
    if not 0 < len(chosen) <= MAX_SEEDS:
        raise InputError(
            f"seeds={seeds}: give a count from 1 to {MAX_SEEDS:,}, or a range such as 100-104."
        )
    return list(chosen)


def optional[E: Entry](
    catalogue: Catalogue[E],
    choice: str | E | type[E] | None,
    task: Task,
    overrides: Mapping[str, Any],
) -> E | None:
    if choice is not None and not (isinstance(choice, str) and choice.lower() == "none"):
        return catalogue.configure(choice, task.name, overrides)
    if overrides:
        raise InputError(
            f"{catalogue.kind}.{min(overrides)} has no effect: no {catalogue.kind} is chosen."
        )
    return None


def _named(entry: Entry | None) -> dict[str, Any]:
    return {"name": "none"} if entry is None else entry.record()
