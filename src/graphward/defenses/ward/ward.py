"""What Ward does on every task: examine the data, then mend the model."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from graphward.defenses.defense import Case, Defended, Defense, Guard
from graphward.defenses.ward.finding import Examination
from graphward.models.model import Model
from graphward.models.weights import Pretrained
from graphward.tasks.samples import Samples
from graphward.training.trainer import Trainer

Train = Callable[[Samples], Model]


@dataclass(frozen=True)
class Mending:
    model: Model
    guard: Guard


class Ward(Defense):
    paper = "Ours. Related: PRAETORIAN (arXiv 2605.08278) and GCleaner (arXiv 2410.01272)"
    tests: ClassVar[tuple[str, ...]]
    """What `examine` looks for, in words."""

    @abstractmethod
    def examine(self, data: Samples, trusted: Samples) -> Examination:
        """It uses no victim, so a model that an attacker supplied cannot mislead it."""

    @abstractmethod
    def mend(self, data: Samples, trusted: Samples, found: Examination, train: Train) -> Mending:
        """`train` gives the model for the data that it is handed."""

    def mislabelled(self, data: Samples, found: Examination) -> Tensor:
        """A mask of the records that stay, and whose labels are taken to be the attacker's."""
        return found.mask([])

    def retrains(self, found: Examination) -> bool:
        """Whether a model that was trained on the data as it is needs replacing."""
        return bool(found.findings)

    def defend(self, case: Case) -> Defended:
        found = self.examine(case.data, case.trusted)
        train: Train = from_scratch(case.train) if self.retrains(found) else lambda _: case.victim
        mended = self.mend(case.data, case.trusted, found, train)
        guard = mended.guard
        return Defended(mended.model, guard, found.scores, found.suspects, screen=guard.flagged)


def from_scratch(train: Trainer) -> Trainer:
    """Given weights may hold the backdoor."""
    architecture = train.architecture
    base = architecture.base if isinstance(architecture, Pretrained) else architecture
    return Trainer(base, train.settings)
