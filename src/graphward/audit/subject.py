"""Resolve and check what is to be audited, before any work is done."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from graphward.data.dataset import PARTS, Dataset, Label
from graphward.data.reading import read_text
from graphward.data.selection import Only, records_of
from graphward.data.sources import DataLike, Located, Recalled, form_of, locate
from graphward.data.tables.table import USUAL_NAMES, plain
from graphward.defenses import DEFENSES
from graphward.defenses.ward.ward import Ward, from_scratch
from graphward.errors import InputError
from graphward.evaluation.soundness import mismatch
from graphward.experiments.plan import choose_victim
from graphward.experiments.run import choose_target, left_out
from graphward.models.choice import ModelLike
from graphward.models.model import Model
from graphward.models.weights import Pretrained, Weights
from graphward.saved.models import habits_of
from graphward.saved.module import GuardedModule
from graphward.settings import by_section
from graphward.storage import Folder
from graphward.tasks.samples import Samples
from graphward.training.seeds import find_device, seeded
from graphward.training.trainer import Trainer

SECTIONS = ("dataset", "model", "train", "defense")
WARD = {"harden": False}
"""Hardening can cost several points, which data that seems clean should not pay unasked."""
Trusted = DataLike | Only


@dataclass(frozen=True)
class Subject:
    located: Located
    dataset: Dataset
    data: Samples
    trusted: Samples
    vouched: Tensor
    """A mask of the data's own records that are trusted."""
    train: Trainer
    """Makes a fresh model of the kind that was named."""
    given: Model | None
    ward: Ward
    seed: int

    @classmethod
    def of(
        cls,
        data: DataLike,
        model: ModelLike | Folder | None,
        weights: Folder | None,
        trusted: Trusted | None,
        task: str | None,
        settings: Mapping[str, Any] | None,
        options: Mapping[str, Any],
        seed: int,
        device: str,
    ) -> Self:
        place, sections = find_device(device), by_section(settings, SECTIONS, options)
        if weights is not None and model is None:
            raise InputError("--weights needs --model, to say what they are the weights of.")
        model = model.module if isinstance(model, GuardedModule) else model
        if isinstance(model, Model):
            raise InputError("Give a built-in model as the folder that it was saved in.")
        named = "gcn" if model is None else model
        located, setting, train = choose_victim(data, task, named, weights, sections)
        if isinstance(model, nn.Module) and weights is None and _has_weights(model):
            own = Weights(str(id(model)), type(model).__name__, dict(model.state_dict()))
            train = replace(train, architecture=Pretrained(base=train.architecture, weights=own))
        if reason := train.architecture.refusal("defended"):
            raise InputError(f'model "{train.architecture.name}" cannot be audited: {reason}')
        ward = cast(Ward, DEFENSES.configure("ward", setting.name, sections["defense"], WARD))
        choose_target(setting, dataset := located.load(setting.name), None)
        with seeded(seed, "subject"):
            samples = setting.learnable(dataset).to(place)
        train.require_room(samples)
        vouched, known = _trusted(trusted, located, dataset, samples)
        with seeded(seed, "given", place):
            built = train.architecture.build(samples).eval()
        given = built.requires_grad_(False) if train.architecture.pretrained else None
        fresh = from_scratch(train)
        return cls(located, dataset, samples, known, vouched.to(place), fresh, given, ward, seed)

    @property
    def device(self) -> torch.device:
        return self.data.y.device

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.data.task.classes(self.dataset)

    @cached_property
    def misfit(self) -> str | None:
        """Why the given model does not seem to be one for this data."""
        if self.given is None:
            return None
        return next(mismatch(self.given.predict(self.data.labelled), self.data.labelled.y), None)

    def warnings(self) -> Iterator[str]:
        return (f"{text}." for text in (*left_out(self.dataset), self.misfit) if text)

    def describe(self) -> dict[str, Any]:
        return {
            "dataset": {"name": self.located.name, **self.located.settings.plain()},
            "model": self.train.architecture.record(),
            "train": self.train.settings.plain(),
            "defense": self.ward.record(),
            "seed": self.seed,
            "device": str(self.device),
        }


def _trusted(
    trusted: Trusted | None, located: Located, dataset: Dataset, data: Samples
) -> tuple[Tensor, Samples]:
    """A mask of the data's own trusted records, and all the trusted samples."""
    task, parts = data.task, dataset.parts
    vouched = torch.zeros(len(dataset.y), dtype=torch.bool)
    if trusted is not None and not _lists_ids(trusted, dataset):
        habits = habits_of(located, dataset)
        featurizer = getattr(located.settings, "featurizer", None)
        options = {"featurizer": featurizer} if featurizer else {}
        other = locate(trusted, options, Recalled(task.name, dataset.encoding, habits))
        if task.name not in other.tasks:
            raise InputError(f"{other.name}: is trusted data, and has no {task.name} task.")
        clean = task.everything(other.load(task.name))
        if (width := clean.graph.features.width) != data.graph.features.width:
            raise InputError(
                f"{other.name}: has {width} features, and {dataset.name} has"
                f" {data.graph.features.width}."
            )
        return vouched, replace(clean, y=torch.zeros_like(clean.y)).to(data.y.device)
    if trusted is not None:
        vouched[_named(trusted, dataset)] = True
    if parts is not None:
        vouched |= parts == PARTS.index("trusted")
    marked = vouched.to(data.y.device)[task.record_of(data)[data.anchors.nodes]]
    own = data[data.anchors.mean(marked.float().unsqueeze(1)).squeeze(1) == 1]
    return vouched, replace(own, y=torch.zeros_like(own.y))


def _named(trusted: Only, dataset: Dataset) -> Tensor:
    listed = trusted.tolist() if hasattr(trusted, "tolist") else trusted
    if not isinstance(listed, list) or not all(isinstance(each, bool) for each in listed):
        return records_of(dataset, listed, 1, "trusted")
    if listed and len(listed) != len(dataset.y):
        raise InputError(f"trusted: a mask needs {len(dataset.y):,} values, not {len(listed):,}.")
    return torch.tensor(listed).nonzero()


def _lists_ids(trusted: Trusted, dataset: Dataset) -> bool:
    if not isinstance(trusted, str | os.PathLike):
        first = next(iter(trusted), 0) if isinstance(trusted, list | tuple) else trusted
        return not any(hasattr(first, key) for key in ("edge_index", "nodes", "get"))
    path = Path(trusted).expanduser()
    if not path.is_file() or form_of(path) != "table" or path.suffix.lower() == ".parquet":
        return False
    top = read_text(path).strip().partition("\n")[0].strip()
    names = {plain(cell.strip('" ')) for cell in re.split(r"[,;\t]", top)} - {""}
    if top in map(str, dataset.names):
        return True
    return "smiles" not in names and (len(names) <= 1 or bool(names & set(USUAL_NAMES["id"])))


def _has_weights(module: nn.Module) -> bool:
    return not any(map(nn.parameter.is_lazy, module.parameters()))
