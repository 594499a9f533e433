"""Dividing samples between training, validation, the defender and the test."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from graphward.errors import InputError
from graphward.ops.ragged import enumerate_lists
from graphward.settings import Settings
from graphward.tasks.samples import Samples


class Parts(NamedTuple):
    train: Tensor
    validation: Tensor
    trusted: Tensor
    test: Tensor


class SplitSettings(Settings):
    train: float | None = Field(None, gt=0, lt=1)
    """Share labelled for training; `none` for all that is left. Any rest is unlabelled."""
    validation: float = Field(0, ge=0, lt=1)
    """Share for `validation_accuracy`."""
    trusted: float = Field(0, ge=0, lt=1)
    """Share that the defender knows to be clean."""
    test: float = Field(gt=0, lt=1)
    """Share hidden until test time."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        total = (self.train or 1e-6) + self.validation + self.trusted + self.test
        if total > 1 + 1e-9:
            raise ValueError(
                f"train, validation, trusted and test add up to {total:.3g}, which leaves no room;"
                " lower one of them"
            )
        return self

    def draw(self, y: Tensor) -> Parts:
        """Random parts of the samples, each with the classes in about their overall proportions."""
        order = torch.randperm(len(y), device=y.device)
        order = order[y[order].argsort(stable=True)]
        sizes = y.bincount()
        label, rank = enumerate_lists(sizes)
        order = order[(rank.double() / sizes[label]).argsort(stable=True)]

        validation, trusted, test = (
            round(share * len(y)) for share in (self.validation, self.trusted, self.test)
        )
        room = len(y) - validation - trusted - test
        train = room if self.train is None else min(room, round(self.train * len(y)))
        if train < 2 or test < 2:
            raise InputError(
                f"{len(y)} labelled samples leave {max(train, 0)} for training and {test} for the"
                " test; each needs at least 2. Label more, or change split.train and split.test."
            )
        *parts, _ = order.split([train, validation, trusted, test, room - train])
        return Parts(*(part[torch.randperm(len(part), device=y.device)] for part in parts))


@dataclass(frozen=True)
class Split:
    train: Samples
    """All that the attacker and the victim see."""
    reserved: Tensor
    """Unlabelled samples of `train` that no attack may use: the validation and trusted ones."""
    validation: Samples
    trusted: Samples
    test: Samples
    """Clean samples, for accuracy."""
    probes: Samples
    """Test samples that get the trigger, in random order."""
