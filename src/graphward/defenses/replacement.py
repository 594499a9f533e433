"""What the defenses that put a network of their own in the victim's place have in common."""

from graphward.defenses.defense import Case, Defense
from graphward.models.gcn import GCN
from graphward.models.model import Architecture
from graphward.training.trainer import TrainSettings


class Replacement(Defense):
    """A variant of the GCN. Beside any other victim, its figures would compare two models."""

    tasks = ("node",)

    def refusal(self, victim: Architecture) -> str | None:
        if victim.pretrained:
            return "it trains a network of its own, which the weights do not fit. Leave them out."
        if type(victim) is not GCN:
            return "it trains its own kind of GCN in the victim's place. Choose the model gcn."
        if victim.batch_norm:
            return "its network has no batch normalisation. Set model.batch_norm=false."
        return None

    def replaced(self, case: Case) -> GCN:
        victim = case.train.architecture
        assert isinstance(victim, GCN), self.refusal(victim)
        return victim

    def schedule(self, case: Case) -> TrainSettings:
        """The victim's, without its penalty on every weight, which neither source has."""
        return case.train.settings.changed(weight_decay=0)
