"""Dividing samples between training, validation, the defender and the test."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from graphward.data.dataset import PARTS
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
    own: bool = True
    """Respect the data's own masks or split column, in place of all shares but the trusted one."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        total = (self.train or 1e-6) + self.validation + self.trusted + self.test
        if total > 1 + 1e-9:
            raise ValueError(
                f"train, validation, trusted and test add up to {total:.3g}, which leaves no room;"
                " lower one of them"
            )
        return self

    def draw(self, y: Tensor, given: Tensor | None = None) -> Parts:
        """The parts of these labelled samples, each in random order."""
        parts = self._stratified(y) if given is None or not self.own else self._own(given)
        if len(parts.train) < 2 or len(parts.test) < 2:
            raise InputError(
                f"{len(y)} labelled samples leave {len(parts.train)} for training and"
                f" {len(parts.test)} for the test; each needs at least 2. Label more, or change the"
                " split."
            )
        return Parts(*(part[torch.randperm(len(part), device=y.device)] for part in parts))

    def _own(self, given: Tensor) -> Parts:
        """Samples in no part stand in for a missing training or test part."""
        rest, train, validation, trusted, test = (
            (given == part).nonzero().squeeze(1) for part in range(-1, len(PARTS))
        )
        train, test = (train, test if len(test) else rest) if len(train) else (rest, test)
        if not len(trusted):
            count = min(round(self.trusted * len(given)), len(train) // 2)
            trusted, train = train[torch.randperm(len(train))].tensor_split([count])
        return Parts(train, validation, trusted, test)

    def _stratified(self, y: Tensor) -> Parts:
        """Random parts, each with the classes in about their overall proportions."""
        order = torch.randperm(len(y), device=y.device)
        order = order[y[order].argsort(stable=True)]
        sizes = y.bincount()
        label, rank = enumerate_lists(sizes)
        order = order[(rank.double() / sizes[label]).argsort(stable=True)]

        validation, trusted, test = (
            round(share * len(y)) for share in (self.validation, self.trusted, self.test)
        )
        room = max(0, len(y) - validation - trusted - test)
        train = room if self.train is None else min(room, round(self.train * len(y)))
        ends = list(accumulate([train, validation, trusted, test]))
        return Parts(*order.tensor_split(ends)[:-1])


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
