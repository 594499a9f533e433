"""MIA: GBA on the nodes that an explainer finds most important."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import PositiveInt
from torch import Tensor

from graphward.attacks.gba import GBA
from graphward.models.model import Model
from graphward.scores.explainer import STEPS
from graphward.tasks.samples import Samples
from graphward.tasks.sites import Sites
from graphward.triggers.access import Access
from graphward.triggers.places import importance
from graphward.triggers.trigger import FixedTrigger, Trigger


class MIA(GBA):
    """Rewires each graph's most important nodes into one fixed Erdős–Rényi graph."""

    name = "mia"
    paper = "Xu, Xue and Picek, Explainability-based Backdoor Attacks Against GNNs, WiseML 2021"
    fidelity = (
        "A reconstruction in one step: the authors' code loads its rankings from a file, and ours"
        " are GNNExplainer's node masks on the surrogate. Test graphs are ranked too, where that"
        " code takes random nodes."
    )

    nodes: Literal["most", "least"] = "most"
    """Which end of the ranking to rewire. `least` is the same paper's LIA."""
    steps: PositiveInt = STEPS
    """Steps of the explainer."""

    @property
    def uses_surrogate(self) -> bool:
        return True

    def trigger(self, access: Access, pattern: Tensor) -> Trigger:
        return ExplainedTrigger(pattern, access.surrogate(access.data), self)


class ExplainedTrigger(FixedTrigger):
    def __init__(self, pattern: Tensor, surrogate: Model, settings: MIA) -> None:
        super().__init__(None, pattern)
        self.surrogate = surrogate.requires_grad_(False)
        self.settings = settings

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"settings": self.settings.plain()}

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> FixedTrigger:
        pattern = FixedTrigger.blank(arguments, surrogate).edges
        return cls(pattern, surrogate(), MIA.parse("attack", arguments["settings"]))

    def sites(self, samples: Samples) -> Sites:
        masks = importance(self.surrogate, samples, self.settings.steps)
        priority = masks if self.settings.nodes == "most" else -masks
        return Sites.replacing(samples.anchors, priority, samples.graph.nodes, self.size)
