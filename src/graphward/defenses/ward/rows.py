"""What Ward does alike for nodes and links, where a trigger is made of feature rows."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from graphward.data.graph import Graph
from graphward.defenses.ward.finding import Examination, Finding, distinct
from graphward.defenses.ward.groups import directions
from graphward.defenses.ward.patterns import EXACT, Written
from graphward.defenses.ward.row_guard import LIKENESS, RowGuard
from graphward.defenses.ward.space import Space
from graphward.defenses.ward.ward import Ward
from graphward.defenses.ward.witness import Witness
from graphward.ops.features import Features
from graphward.tasks.samples import Samples

PIECE = 3
KINDS = 8
SAMPLE = 512
COMMON = 0.01
"""A trigger's row that is like this share of the real ones is a copy, and is not remembered."""


class RowWard(Ward):
    silenced: float = Field(0.005, ge=0, lt=0.5)
    """Share of the well-connected nodes that each of the guard's limits on a row lies below."""

    def examination(
        self, found: Iterable[Finding], data: Samples, trusted: Samples, space: Space, size: Tensor
    ) -> Examination:
        """Without what the trusted samples have too. `size` has a row for each node."""
        rows = trusted.graph.features[trusted.anchors.nodes] if len(trusted) else None
        kept: list[Finding] = []
        real: list[Finding] = []
        for each in found:
            vouched = rows is not None and each.by_rows and _among(each, data.graph, rows, space)
            (real if vouched else kept).append(each)
        spread, mean = torch.std_mean(size, dim=0, correction=0)
        excess = (size - mean).div_(spread + 1e-9).amax(dim=1).relu()
        return Examination(distinct(kept), excess / (1 + excess), tuple(distinct(real)))

    def cleaned(self, data: Samples, found: Examination) -> tuple[Samples, Tensor]:
        """Without the planted nodes and patterns; and a mask of those nodes."""
        features = data.graph.features
        for finding in found.findings:
            if isinstance(finding, Written):
                features = finding.pattern.erased(features)
        planted = found.mask(f.carriers for f in found.findings if not isinstance(f, Written))
        erased = data.on(replace(data.graph, features=features))
        return erased.without(planted) if found.findings else data, planted

    def guard(
        self,
        witness: Witness,
        clean: Graph,
        planted: Features,
        found: Examination,
        piece: int = PIECE,
    ) -> RowGuard:
        space, guard = witness.space, RowGuard(planted.width, 1, 0, [], piece)
        guard.witness = witness
        guard.patterns.extend(f.pattern for f in found.findings if isinstance(f, Written))
        if len(planted):
            known = _kinds(planted, space)
            cosines = space.times(clean.features, known) / space.lengths(clean.features)[:, None]
            guard.known = known[:, (cosines > LIKENESS).float().mean(dim=0) < COMMON]
        guard.limit_rows(clean, self.silenced)
        return guard


def _kinds(rows: Features, space: Space) -> Tensor:
    return directions(space.rows(rows[torch.randperm(len(rows))[:SAMPLE]]), LIKENESS, KINDS)


def _among(finding: Finding, graph: Graph, rows: Features, space: Space) -> bool:
    """Whether several of these rows are what the finding is made of."""
    if isinstance(finding, Written):
        return int((finding.pattern.shares(rows) >= EXACT.whole).sum()) > 1
    kind = _kinds(graph.features[finding.nodes], space)[:, :1]
    own, theirs = (
        space.times(each, kind).squeeze(1) / space.lengths(each)
        for each in (graph.features[finding.nodes], rows)
    )
    return int((theirs >= own[own > LIKENESS].median() - 1e-3).sum()) > 1
