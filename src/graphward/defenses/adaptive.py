"""What the Ba-Logic paper's defenses that weigh a node's neighbours have in common."""

from graphward.defenses.defense import Defense
from graphward.models.model import Model
from graphward.scores.contribution import traceable
from graphward.tasks.samples import Samples

PAPER = "The Ba-Logic paper, Appendix G"


class NeighbourDefense(Defense):
    tasks = ("node",)
    needs = ("edge weights",)
    paper = PAPER

    def lacks(self, victim: Model, trusted: Samples) -> str | None:
        if not traceable(victim):
            return "a stack of message-passing layers, built in or of PyG's layers without pooling"
        return super().lacks(victim, trusted)
