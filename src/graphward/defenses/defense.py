"""What a defense is given and returns. Nothing here says what was poisoned, or to what end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from graphward.catalogue import Entry
from graphward.models.model import Architecture, Model, Predictor
from graphward.tasks.samples import Samples
from graphward.training.trainer import Trainer

Needs = tuple[Literal["trusted", "layers", "edge weights"], ...]
NEEDS_TRUSTED = "at least 2 trusted samples. Give it a share, as in split.trusted=0.05"


@dataclass(frozen=True)
class Case:
    data: Samples
    """The training data, perhaps poisoned, with its records in random order."""
    trusted: Samples
    """Samples known to be clean. There may be none."""
    victim: Model
    """The defender's own copy of the model that was trained on `data`."""
    train: Trainer
    """`train(data)` gives a fresh model, made as the victim was."""


class Guard(nn.Module, ABC):
    """A filter on every input at prediction time, clean or triggered.

    Samples reach it in copies of their neighbourhoods, so it must judge each node and edge by
    what lies within `reach` hops along incoming edges, and never by the rest of its input.
    """

    reach: int = 1

    @abstractmethod
    def forward(self, samples: Samples) -> Samples: ...

    def flagged(self, samples: Samples) -> Tensor:
        """A mask of the samples that it takes for triggered ones."""
        return samples.y.new_zeros(len(samples), dtype=torch.bool)


class Guarded(Predictor):
    def __init__(self, model: Predictor, guard: Guard) -> None:
        super().__init__()
        self.model = model
        self.guard = guard
        self.depth = model.depth + guard.reach

    def forward(self, samples: Samples) -> Tensor:
        return self.model.forward(self.guard(samples))


@dataclass(frozen=True)
class Defended:
    model: Predictor
    guard: Guard | None = None
    scores: Tensor | None = None
    """How suspicious each record of `case.data` is."""
    suspects: Tensor | None = None
    """The records that it names, as a mask or as numbers."""
    data: Samples | None = None
    """The cleaned training data, if it cleaned any."""
    screen: Callable[[Samples], Tensor] | None = None
    """A mask of the samples that it would name among new ones. It changes no prediction."""

    @property
    def predictor(self) -> Predictor:
        return self.model if self.guard is None else Guarded(self.model, self.guard)


class Defense(Entry):
    needs: ClassVar[Needs] = ()
    """A run that lacks any of these is refused before any training."""

    @abstractmethod
    def defend(self, case: Case) -> Defended: ...

    def refusal(self, victim: Architecture) -> str | None:
        """Why it cannot defend this kind of model, if it cannot. Asked before any work."""
        return None

    def lacks(self, victim: Model, trusted: Samples) -> str | None:
        if "trusted" in self.needs and len(trusted) < 2:
            return NEEDS_TRUSTED
        if "layers" in self.needs and not victim.hidden_layers():
            return "a model with a list of hidden layers. Choose a deeper one"
        if "edge weights" in self.needs and not victim.weighs_edges:
            return "a model of PyG's layers without pooling, or one that takes edge_weight"
        return None

    @classmethod
    def describe(cls) -> dict[str, Any]:
        return super().describe() | {"needs": list(cls.needs)}
