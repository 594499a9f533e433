"""Ward on the graph task."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from graphward.defenses.ward.edit_guard import EditGuard
from graphward.defenses.ward.finding import MIN_HOSTS, Examination, Finding
from graphward.defenses.ward.inspector import Inspector, Odds, View
from graphward.defenses.ward.tampering import MAX_NODES, distinct_rows, edited
from graphward.defenses.ward.ward import Mending, Train, Ward
from graphward.tasks.samples import Samples
from graphward.triggers.trigger import FixedTrigger

FOLDS = 3
SPECIMENS = 8
CLEAR = 1.0
"""The log-odds that a few graphs must reach before those above 0 make a finding."""


class GraphWard(Ward):
    """Removes graphs that were tampered with, and retrains a model that ignores such edits."""

    name = "ward"
    tasks = ("graph",)
    tests = ("edges and nodes that do not fit their surroundings, and recur in one class",)

    rehearsed: float = Field(0.5, ge=0, le=4)
    """Edited copies that keep their true labels in the retraining, for each real graph."""

    def examine(self, data: Samples, trusted: Samples) -> Examination:
        odds = _judged_by_other_classes(data, trusted)
        scores = odds.per_graph(data)
        return Examination(list(_findings(data, odds, scores)), scores.sigmoid())

    def retrains(self, found: Examination) -> bool:
        """Always: the rehearsal also undoes a backdoor that was too faint to find."""
        return True

    def mend(self, data: Samples, trusted: Samples, found: Examination, train: Train) -> Mending:
        data, types = data.without(found.suspects), distinct_rows(data.x)
        specimens = [each for finding in found.findings for each in finding.specimens]
        guard = EditGuard(data.graph.features.width)
        guard.inspector = Inspector.trained(data, trusted, types, specimens)
        guard.blank = data.graph.features.mean().unsqueeze(0)

        extra = torch.arange(round(self.rehearsed * len(data)))
        both = data[
            torch.cat([torch.arange(len(data)), torch.randperm(len(data))[extra % len(data)]])
        ]
        both = both.copies(1)
        both = replace(both, graph=replace(both.graph, outside=None), owner=None)
        both = edited(both, types, specimens, torch.arange(len(both)) >= len(data))
        model = train(guard(both))
        return Mending(model, guard, torch.zeros_like(found.suspects))


def _judged_by_other_classes(data: Samples, trusted: Samples) -> Odds:
    """An inspector that saw a graph's own class would have learned its trigger as usual."""
    view, types = View.of(data.graph), distinct_rows(data.x)
    fold = data.y.unique(return_inverse=True)[1] % FOLDS
    odds = Odds(data.x.new_zeros(data.graph.nodes), data.x.new_zeros(len(data.pair_records)))
    for own in fold == fold.unique().unsqueeze(1):
        found = Inspector.trained(data[~own], trusted, types).forward(view)
        mine = own[data.task.record_of(data)], own[data.pair_records]
        odds = Odds(*map(torch.where, mine, found, odds))
    return odds


def _findings(data: Samples, odds: Odds, scores: Tensor) -> Iterator[Finding]:
    marked = odds.nodes > 0
    marked[data.graph.pairs[:, odds.pairs > 0]] = True
    for label in range(data.classes):
        own = data.y == label
        if (own & (scores > CLEAR)).sum() < MIN_HOSTS:
            continue
        graphs = (own & (scores > 0)).nonzero().squeeze(1)
        nodes = data.anchors[graphs].nodes
        yield Finding(
            f"one of {len(graphs):,} graphs of one class with edges or nodes that do not fit",
            label,
            carriers=graphs,
            scores=1 + scores[graphs],
            hosts=graphs,
            nodes=nodes[marked[nodes]],
            specimens=[
                _specimen(data, odds, marked, graph)
                for graph in graphs[scores[graphs].argsort(descending=True)[:SPECIMENS]]
            ],
        )


def _specimen(data: Samples, odds: Odds, marked: Tensor, graph: Tensor) -> FixedTrigger:
    nodes = data.anchors[graph.unsqueeze(0)].nodes
    nodes = nodes[marked[nodes]][: 2 * MAX_NODES]
    inner = nodes[torch.triu_indices(len(nodes), len(nodes), 1)]
    rows = data.x[nodes] if (odds.nodes[nodes] > 0).any() else None
    return FixedTrigger(rows, data.graph.edges.joins(inner))
