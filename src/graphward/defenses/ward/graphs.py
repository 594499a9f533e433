"""Ward on the graph task."""

from dataclasses import replace
from functools import partial

import torch
from pydantic import Field

from graphward.data.dataset import UNLABELLED
from graphward.defenses.ward.edit_guard import EditGuard
from graphward.defenses.ward.finding import Examination
from graphward.defenses.ward.grafts import judged_by_other_classes, planted_grafts
from graphward.defenses.ward.inspector import Inspector, View
from graphward.defenses.ward.tampering import distinct_rows, edited
from graphward.defenses.ward.ward import Mending, Train, Ward
from graphward.ops.ragged import top_share
from graphward.tasks.samples import Samples

FAINT = 0.12
"""A graph with a lower score is never doubted."""


class GraphWard(Ward):
    """Leaves out graphs that seem tampered with, and retrains a model that ignores such edits."""

    name = "ward"
    tasks = ("graph",)
    tests = ("edges and nodes that do not fit their surroundings, and recur in one class",)

    doubted: float = Field(0.15, ge=0, le=0.5)
    """Most of a class, oddest first, that the retraining leaves out without naming it."""
    rehearsed: float = Field(0.5, ge=0, le=4)
    """Edited copies that keep their true labels in the retraining, for each real graph."""

    def examine(self, data: Samples, trusted: Samples) -> Examination:
        odds = judged_by_other_classes(data, trusted, view := View.of(data.graph))
        findings = list(planted_grafts(data, trusted, view, odds))
        return Examination(findings, odds.per_graph(data).sigmoid())

    def retrains(self, found: Examination) -> bool:
        """Always: that also undoes a backdoor that was too faint to name."""
        return True

    def mend(self, data: Samples, trusted: Samples, found: Examination, train: Train) -> Mending:
        doubted = top_share(found.scores, data.y + 1, self.doubted) & (found.scores > FAINT)
        if found.findings:
            doubted &= torch.isin(data.y, data.y.new_tensor([f.target for f in found.findings]))
        clean = data.without(found.suspects | doubted | (data.y == UNLABELLED))
        specimens = [each for finding in found.findings for each in finding.specimens]
        edit = partial(edited, types=distinct_rows(data.x), specimens=specimens)
        inspector = Inspector.trained(clean, trusted, edit)
        guard = EditGuard.of(inspector, data.without(found.suspects).graph)
        both = _with_copies(clean, round(self.rehearsed * len(clean)))
        model = train(guard(edit(both, torch.arange(len(both)) >= len(clean))))
        return Mending(model, guard, torch.zeros_like(doubted))


def _with_copies(data: Samples, count: int) -> Samples:
    """As many of each class, so that an edit to the copies says nothing about the label."""
    again = torch.multinomial(1 / data.y.bincount()[data.y], count, True) if count else data.y[:0]
    both = data[torch.cat([torch.arange(len(data)), again])].copies(1)
    return replace(both, graph=replace(both.graph, outside=None), owner=None)
