"""The attacker's own copy of the poisoned link data, in which bridges are tried out."""

import torch
from torch import Tensor

from graphward.models.model import Model
from graphward.ops.edges import pair_keys
from graphward.ops.features import Features
from graphward.scores.odds import log_odds
from graphward.tasks.samples import Samples
from graphward.triggers.bridge import Bridge, wiring
from graphward.triggers.flips import Switchable


class Rehearsal:
    """What a fixed surrogate makes of the hosts, for any bridge of this size that they share."""

    def __init__(self, surrogate: Model, hosts: Samples, size: int, target: int) -> None:
        self.surrogate, self.target = surrogate, target
        with torch.no_grad():
            self._real = surrogate.project(hosts.graph.features)
        blank = Bridge(torch.zeros(size, hosts.graph.features.width))
        edit = blank.edit(hosts, shared=True)
        self._board = Switchable.of(hosts.edited(edit), edit.added)
        # A node may be one host's first end and another's second, and then two bits govern an edge.
        keys = pair_keys(wiring(hosts, edit.members), self._board.samples.graph.nodes)
        _, edge = keys.unique(return_inverse=True)
        self._governs = torch.zeros(edit.added.shape[1], len(blank.edges), dtype=torch.bool)
        self._governs[edge, torch.arange(len(blank.edges))] = True

    def odds(self, x: Tensor, edges: Tensor | None = None) -> Tensor:
        """Each host's log-odds of the target, differentiable in the rows and the edges' weights."""
        hosts = self._board.samples
        if edges is not None:
            hosts = self._board.set(1 - torch.where(self._governs, 1 - edges, 1).prod(dim=1))
        z = torch.cat([self._real, self.surrogate.project(Features((x,)))])
        return log_odds(self.surrogate.classify(z, hosts), self.target)
