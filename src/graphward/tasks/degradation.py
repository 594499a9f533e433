"""Harder data: the settings of Appendices H and I of the Ba-Logic paper."""

from dataclasses import replace
from typing import Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, model_validator
from torch import Tensor

from graphward.data.dataset import UNLABELLED, Dataset
from graphward.errors import InputError, Unsupported
from graphward.ops.features import Features
from graphward.settings import Settings
from graphward.tasks.rewiring import rewired
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.tasks.task import Task

Flip = Literal["symmetric", "pair"]


class Degradation(Settings):
    """What is left at its default changes nothing, and draws no random number."""

    label_noise: float = Field(0, ge=0, le=1)
    """Share of the training labels that are flipped to another class."""
    flip: Flip = "symmetric"
    """Where a label flips to: any other class, as in the paper, or for `pair` always the next."""
    imbalance: float = Field(0, ge=0, lt=1)
    """Share of the target class's training labels that are withheld."""
    feature_noise: NonNegativeFloat = 0
    """Standard deviation of the Gaussian noise on every feature. It makes sparse features dense."""
    homophily: float | None = Field(None, ge=0, le=1)
    """Edges are moved until this share of them join two nodes of one class."""

    @model_validator(mode="after")
    def _flips(self) -> Self:
        if self.flip != "symmetric" and not self.label_noise:
            raise ValueError("flip has no effect without label_noise")
        return self

    @property
    def aimed(self) -> bool:
        """Whether the result depends on the target class."""
        return self.imbalance > 0

    def check(self, task: Task, dataset: Dataset) -> None:
        """Refuse what means nothing for this data, whatever the seed."""
        self._check_labels(task)
        if self.homophily is not None:
            _check_rewirable(dataset)

    def dataset(self, dataset: Dataset) -> Dataset:
        """With its edges and features degraded, for training and test alike."""
        graph = dataset.graph
        if self.homophily is not None:
            _check_rewirable(dataset)
            graph = rewired(graph, dataset.y, self.homophily)
        if self.feature_noise:
            graph = replace(graph, features=noisy(graph.features, self.feature_noise))
        return dataset if graph is dataset.graph else replace(dataset, graph=graph)

    def split(self, split: Split, target: int | None = None) -> Split:
        """With its training labels degraded. `imbalance` needs the target, and comes first."""
        train = split.train
        self._check_labels(train.task)
        if self.imbalance:
            if target is None:
                raise InputError("degrade.imbalance needs a target class.")
            train = imbalanced(train, target, self.imbalance)
        if self.label_noise:
            train = replace(train, y=flipped(train.y, train.classes, self.label_noise, self.flip))
        return split if train is split.train else replace(split, train=train)

    def _check_labels(self, task: Task) -> None:
        for key in ("imbalance", "label_noise"):
            if getattr(self, key) and task.arity > 1:
                raise Unsupported(
                    f"degrade.{key} has no meaning on the {task.name} task, whose labels are the"
                    " graph's own edges."
                )


def flipped(y: Tensor, classes: int, share: float, flip: Flip) -> Tensor:
    """The labels, with just this share of them wrong."""
    if classes < 2:
        raise InputError("degrade.label_noise needs at least 2 classes.")
    chosen = _some(y != UNLABELLED, share, "label_noise")
    shift = 1 if flip == "pair" else torch.randint_like(chosen, 1, classes)
    return y.index_put((chosen,), (y[chosen] + shift) % classes)


def imbalanced(train: Samples, target: int, share: float) -> Samples:
    """Without this share of one class's labels. A node stays in its graph; a graph is dropped."""
    own = train.y == target
    chosen = _some(own, share, "imbalance")
    if len(chosen) == own.sum():
        raise InputError(
            f"degrade.imbalance={share} withholds all {len(chosen)} training labels of the target"
            " class. Lower it."
        )
    if train.task.labels_nodes:
        return train.relabelled(chosen, torch.full_like(chosen, UNLABELLED))
    return train.without(chosen)


def noisy(features: Features, deviation: float) -> Features:
    x = features.dense()
    return Features((torch.randn_like(x).mul_(deviation).add_(x),))


def _some(mask: Tensor, share: float, key: str) -> Tensor:
    among = mask.nonzero().squeeze(1)
    if not (count := round(share * len(among))):
        raise InputError(f"degrade.{key}={share} changes none of {len(among)} labels. Raise it.")
    return among[torch.randperm(len(among), device=among.device)[:count]]


def _check_rewirable(dataset: Dataset) -> None:
    obstacles = {
        "its labels belong to graphs, not to nodes": dataset.sizes is not None,
        "it has fewer than 2 classes": len(dataset.classes) < 2,
        "it is directed": dataset.directed,
        "new edges would have no attributes": dataset.graph.attributes is not None,
    }
    for reason in filter(obstacles.get, obstacles):
        raise Unsupported(f"degrade.homophily cannot rewire {dataset.name}: {reason}.")
