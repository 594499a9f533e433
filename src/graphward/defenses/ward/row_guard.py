"""Ward's guard for one large graph: it bounds what new neighbours can do."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphward.data.graph import Graph
from graphward.defenses.defense import Guard
from graphward.defenses.ward.patterns import EXACT, Pattern
from graphward.defenses.ward.space import SIZES, Space
from graphward.defenses.ward.wiring import MAX_PIECE, dead_ends, neighbours_in
from graphward.defenses.ward.witness import Witness
from graphward.models.model import Predictor
from graphward.ops.features import Features
from graphward.tasks.samples import Samples

MIN_CONNECTED = 100
LIKENESS = 0.7
"""The cosine to a trigger that was found above which a row counts as another."""
BEYOND = 1.25
"""A row is alien if it is like a trigger, or this many times as strong as any that was kept."""


class Reading(NamedTuple):
    """Of each row."""

    strengths: Tensor
    """Its sizes, and then its largest pull."""
    pulls: Tensor
    known: Tensor
    """Whether it is like a trigger that was found."""


class RowGuard(Guard):
    """Erases known patterns, blanks alien rows, and silences nodes that are too strong.

    A node that is sure of its class without its dead ends does not listen to them either.
    """

    reach = 2
    known: Tensor
    limits: Tensor
    bounds: Tensor

    def __init__(
        self, width: int, classes: int, known: int, patterns: list[int], piece: int
    ) -> None:
        super().__init__()
        self.piece = piece
        self.witness = Witness(Space(width), classes).requires_grad_(False)
        self.known = nn.Buffer(torch.zeros(width, known))
        self.patterns = nn.ModuleList(map(Pattern, patterns))
        self.limits, self.bounds = (nn.Buffer(torch.ones(SIZES + 1)) for _ in range(2))
        self.sure = nn.Buffer(torch.tensor(-1.0))
        """The sureness from which dead ends are not heard. Below 0, they always are."""

    def arguments(self) -> dict[str, Any]:
        width, classes = self.witness.weight.shape
        patterns = [len(pattern.columns) for pattern in self._patterns]
        sizes = {"width": width, "classes": classes, "known": self.known.shape[1]}
        return sizes | {"patterns": patterns, "piece": self.piece}

    def limit_rows(self, graph: Graph, share: float) -> None:
        """The lower limits are set on well-connected nodes, which are costly to fake."""
        strengths, connected = self.read(graph.features).strengths, graph.degree > self.piece
        usual = strengths[connected] if connected.sum() >= MIN_CONNECTED else strengths
        self.limits = 1.001 * usual.kthvalue(len(usual) - int(share * len(usual)), dim=0).values
        self.bounds = BEYOND * torch.minimum(strengths.amax(dim=0), BEYOND * usual.amax(dim=0))

    def limit_dead_ends(self, model: Predictor, data: Samples, share: float) -> None:
        """Ignore as many as changes about this share of the predictions on `data`.

        An attacker can make ignoring them seem costly, by planting dead ends that flip sure nodes.
        So the class that gains most from them is not counted, and half of all nodes are covered.
        """
        before = model.predict(self.forward(data))
        self.sure.fill_(0)
        moved = model.predict(self.forward(data)) != before
        sureness = self.sureness(data.graph)[data.anchors.nodes]
        gains = before[moved].bincount(sureness[moved], minlength=data.classes)
        counted = before != gains.argmax()
        ranked = sureness[moved & counted].sort(descending=True).values
        allowed = int(share * counted.sum())
        self.sure.fill_(min(ranked[allowed], sureness.median()) if allowed < len(ranked) else 0)

    def sureness(self, graph: Graph) -> Tensor:
        return self.cuts(graph, self.read(graph.features))[1]

    def forward(self, samples: Samples) -> Samples:
        graph = self.erased(samples.graph)
        reading = self.read(graph.features)
        if len(alien := self._alien(reading).nonzero().squeeze(1)):
            blanks = Features((self.bounds.new_zeros(1, graph.features.width),), 0 * alien)
            graph = replace(graph, features=graph.features.written(alien, blanks))
            reading.pulls[alien] = 0
        cut = self.cuts(graph, reading)[0]
        return samples.on(graph.keeping(~cut) if cut.any() else graph)

    def flagged(self, samples: Samples) -> Tensor:
        """Those with a known pattern, and those with an alien row beside or just behind them."""
        graph, reading = samples.graph, self.read(samples.graph.features)
        marked = self._alien(reading)
        marked |= (neighbours_in(graph, marked) > 0) & (graph.degree <= self.piece)
        marked |= neighbours_in(graph, marked) > 0
        for pattern in self._patterns:
            marked |= pattern.shares(graph.features) > EXACT.part
        return samples.anchors.pool(marked.float().unsqueeze(1)).squeeze(1) > 0

    def erased(self, graph: Graph) -> Graph:
        features = graph.features
        for pattern in self._patterns:
            features = pattern.erased(features)
        return graph if features is graph.features else replace(graph, features=features)

    def read(self, features: Features) -> Reading:
        space, weight = self.witness.space, self.witness.centred
        sizes, products = space.measures(features, torch.cat([weight, self.known], dim=1))
        pulls, dots = products.tensor_split([weight.shape[1]], dim=1)
        strengths = torch.column_stack([sizes, pulls.amax(dim=1).clamp_min(1e-9)])
        return Reading(strengths, pulls, (dots > LIKENESS * sizes[:, :1]).any(dim=1))

    def cuts(self, graph: Graph, reading: Reading) -> tuple[Tensor, Tensor]:
        """A mask of the edges to cut, and how sure each node is without its dead ends."""
        (source, target), (strengths, pulls, known) = graph.edge_index, reading
        # A hub is costly to fake and to lose, so it is silenced only if it is alien.
        limits = self.limits.where(graph.degree.unsqueeze(1) <= MAX_PIECE, self.bounds)
        silenced = (known | (strengths > limits).any(dim=1)).index_select(0, source)
        if self.sure < 0:
            return silenced, torch.zeros_like(graph.degree)
        loose = dead_ends(graph, self.piece)
        heard = (~(silenced | loose)).float()
        voices = heard.new_ones(graph.nodes).index_add_(0, target, heard)
        best = (pulls + graph.edges.weighing(heard) @ pulls).topk(2, dim=1).values
        sureness = (best[:, 0] - best[:, 1]) / voices.sqrt()
        return silenced | (loose & (sureness >= self.sure).index_select(0, target)), sureness

    def _alien(self, reading: Reading) -> Tensor:
        return reading.known | (reading.strengths > self.bounds).any(dim=1)

    @property
    def _patterns(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if isinstance(pattern, Pattern)]
