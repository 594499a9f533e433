"""Fine-tuning on the trusted samples: the control for every defense that repairs a model."""

from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt

from graphward.defenses.defense import Case, Defended, Defense, Needs
from graphward.training.trainer import classification_loss, fit


class FineTune(Defense):
    """Trains the victim a little further, on trusted samples alone."""

    name = "fine-tune"
    tasks = ("node", "graph")
    needs: ClassVar[Needs] = ("trusted",)
    paper = "Liu, Dolan-Gavitt and Garg, Fine-Pruning, RAID 2018"
    fidelity = "The schedule is ours. Batch normalisation keeps its statistics."

    epochs: PositiveInt = 50
    """Passes over the trusted samples."""
    rate_share: PositiveFloat = 0.1
    """The step size, as a share of the victim's."""

    def defend(self, case: Case) -> Defended:
        rate = self.rate_share * case.train.settings.learning_rate
        settings = case.train.settings.changed(epochs=self.epochs, learning_rate=rate)
        return Defended(fit(case.victim, case.trusted, settings, classification_loss, frozen=True))
