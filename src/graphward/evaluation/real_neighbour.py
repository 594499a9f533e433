"""The control for `asr_real_neighbour`: the best trigger that real nodes make.

No filter can call such a trigger fake, so its success on a clean model is what a defense that only
filters has to accept.
"""

import torch
from torch import Tensor

from graphward.models.model import Predictor
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.triggers.access import Access
from graphward.triggers.trigger import FixedTrigger

PROBES = 32
FANOUT = 4
CANDIDATES = 2048
CANDIDATES_AT_ONCE = 128


def real_neighbour_trigger(model: Predictor, access: Access) -> FixedTrigger:
    """Copies of the labelled target nodes that move others most, in their best wiring."""
    data, size = access.data.labelled, access.trigger_size
    others, own = data[data.y != access.target], data[data.y == access.target]
    probes = others[torch.randperm(len(others))[:PROBES]].copies(model.depth, FANOUT)
    candidates = own.anchors.nodes[torch.randperm(len(own))[:CANDIDATES]]
    pull = _pulls(model, probes, data.graph.features[candidates], access.target)
    best = candidates[pull.argsort(descending=True, stable=True)[torch.arange(size) % len(pull)]]

    x = data.graph.features[best].dense()
    first = torch.triu_indices(size, size, 1)[0]
    wirings = [FixedTrigger(x, edges) for edges in (first < 0, first == 0, first >= 0)]
    return max(
        wirings,
        key=lambda t: float(_lead(model, probes.edited(t.edit(probes)), access.target).mean()),
    )


def _pulls(model: Predictor, probes: Samples, rows: Features, target: int) -> Tensor:
    """The mean lead of the target class when each row hangs from each probe."""
    at_once = min(len(rows), CANDIDATES_AT_ONCE)
    repeated = probes[torch.arange(len(probes)).repeat(at_once)].isolated(model.depth)
    sites = repeated.task.sites(repeated, 1)
    no_edges = torch.zeros(len(repeated), 0, dtype=torch.bool)
    pulls = []
    for start in range(0, len(rows), at_once):
        chosen = (start + torch.arange(at_once)) % len(rows)
        edit = sites.edit(rows[chosen.repeat_interleave(len(probes))], no_edges)
        pulls.append(_lead(model, repeated.edited(edit), target).view(at_once, -1).mean(dim=1))
    return torch.cat(pulls)[: len(rows)]


def _lead(model: Predictor, samples: Samples, target: int) -> Tensor:
    logits = model.logits(samples)
    return logits[:, target] - logits.mean(dim=1)
