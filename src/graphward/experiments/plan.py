"""Resolve and check every choice of an experiment, before any work is done."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from graphward.attacks import ATTACKS
from graphward.attacks.attack import Attack
from graphward.catalogue import Catalogue, E, Entry
from graphward.data.sources import DataLike, Located, locate
from graphward.defenses import DEFENSES
from graphward.defenses.defense import Defense
from graphward.errors import InputError, unknown
from graphward.evaluation.measure import EvaluationSettings
from graphward.evaluation.threat import ThreatSettings
from graphward.models import MODELS
from graphward.models.model import Architecture
from graphward.settings import Settings
from graphward.tasks import TASKS
from graphward.tasks.split import SplitSettings
from graphward.tasks.task import Task
from graphward.training.seeds import find_device
from graphward.training.trainer import Trainer, TrainSettings

SECTIONS = (
    "dataset", "split", "threat", "attack", "surrogate", "model", "train", "defense", "evaluation",
)  # fmt: skip
PLAIN_SECTIONS: dict[str, type[Settings]] = {
    "split": SplitSettings,
    "threat": ThreatSettings,
    "train": TrainSettings,
    "evaluation": EvaluationSettings,
}
MAX_SEEDS = 10_000
Sections = dict[str, dict[str, Any]]
Seeds = int | str | Iterable[int]


@dataclass(frozen=True)
class Plan:
    data: Located
    task: Task
    split: SplitSettings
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

    def describe(self) -> dict[str, Any]:
        """Every setting, as plain data."""
        uses_surrogate = self.attack is not None and self.attack.uses_surrogate
        return {
            "dataset": {"name": self.data.name, **_plain(self.data.settings)},
            "task": self.task.name,
            "split": _plain(self.split),
            "threat": _plain(self.threat),
            "attack": _named(self.attack),
            "surrogate": _named(self.surrogate.architecture if uses_surrogate else None),
            "model": _named(self.victim.architecture),
            "train": _plain(self.victim.settings),
            "defense": _named(self.defense),
            "evaluation": _plain(self.evaluation),
            "device": str(self.device),
            "threads": torch.get_num_threads(),
        }


def make_plan(
    dataset: DataLike,
    task: str | None,
    attack: str | Attack | None,
    model: str | Architecture,
    defense: str | Defense | None,
    surrogate: str | Architecture | None,
    sections: Sections,
    device: str,
) -> Plan:
    data = locate(dataset, sections["dataset"])
    setting = choose_task(task, data)
    defaults = {name: dict(setting.defaults.get(name, {})) for name in SECTIONS}
    given = {name: defaults[name] | sections[name] for name in SECTIONS}

    attacker = _optional(ATTACKS, attack, setting, sections["attack"])
    defender = _optional(DEFENSES, defense, setting, sections["defense"])
    victim = MODELS.configure(model, setting.name, sections["model"], defaults["model"])
    stand_in = MODELS.configure(
        surrogate or "gcn", setting.name, sections["surrogate"], defaults["model"], "surrogate"
    )
    if attacker is None and sections["threat"]:
        raise InputError(f"threat.{min(sections['threat'])} has no effect without an attack.")
    if (surrogate or sections["surrogate"]) and not (attacker and attacker.uses_surrogate):
        name = attacker.name if attacker else "none"
        raise InputError(f'attack "{name}" uses no surrogate with these settings; leave it out.')
    if defender and (reason := defender.refusal(victim)):
        raise InputError(f'defense "{defender.name}" cannot defend model "{victim.name}": {reason}')
    if "batch_size" in sections["train"] and not setting.batched:
        raise InputError(f"train.batch_size has no effect: the {setting.name} task has one batch.")

    return Plan(
        data=data,
        task=setting,
        split=SplitSettings.parse("split", given["split"]),
        threat=ThreatSettings.parse("threat", given["threat"]),
        attack=attacker,
        # The attacker knows nothing of the victim, so `train.*` does not reach the surrogate.
        surrogate=Trainer(stand_in, TrainSettings.parse("train", defaults["train"])),
        victim=Trainer(victim, TrainSettings.parse("train", given["train"])),
        defense=defender,
        evaluation=EvaluationSettings.parse("evaluation", given["evaluation"]),
        device=find_device(device),
    )


def choose_task(name: str | None, data: Located) -> Task:
    name = (name or data.tasks[0]).lower()
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    if name not in data.tasks:
        raise InputError(f"{data.name} has no {name} task. Choose from: {', '.join(data.tasks)}.")
    return TASKS[name]


def by_section(settings: Mapping[str, Any] | None, allowed: Iterable[str] = SECTIONS) -> Sections:
    """`{"model.hidden": 64}` → `{"model": {"hidden": 64}, ...}`."""
    sections: Sections = {name: {} for name in allowed}
    for path, value in (settings or {}).items():
        section, _, key = path.strip().lower().replace("-", "_").partition(".")
        if not key:
            raise InputError(f'setting "{path}" needs a section, as in model.hidden=64.')
        if section not in sections:
            raise unknown("section", section, sections)
        sections[section][key] = value
    return sections


def parse_seeds(seeds: Seeds) -> list[int]:
    """A count, a range such as `100-104`, or the seeds themselves."""
    chosen: range | list[int] = []
    if not isinstance(seeds, int | str):
        chosen = list(dict.fromkeys(map(int, seeds)))
    elif match := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", str(seeds).strip()):
        chosen = range(int(match[1]), int(match[2]) + 1) if match[2] else range(int(match[1]))
    if not 0 < len(chosen) <= MAX_SEEDS:
        raise InputError(
            f"seeds={seeds}: give a count from 1 to {MAX_SEEDS:,}, or a range such as 100-104."
        )
    return list(chosen)


def _optional(
    catalogue: Catalogue[E], choice: str | E | None, task: Task, overrides: Mapping[str, Any]
) -> E | None:
    if choice is not None and not (isinstance(choice, str) and choice.lower() == "none"):
        return catalogue.configure(choice, task.name, overrides)
    if overrides:
        raise InputError(
            f"{catalogue.kind}.{min(overrides)} has no effect: no {catalogue.kind} is chosen."
        )
    return None


def _plain(settings: Settings) -> dict[str, Any]:
    return {k: str(v) if v == torch.inf else v for k, v in settings.model_dump(mode="json").items()}


def _named(entry: Entry | None) -> dict[str, Any]:
    return {"name": "none"} if entry is None else {"name": entry.name, **_plain(entry)}
