"""PSO-LB: LB with a particle swarm in place of gradients."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from graphward.attacks.lb import DEPARTURES, THREAT, BridgeAttack, train_for
from graphward.progress import track
from graphward.triggers.access import Access
from graphward.triggers.bridge import Bridge, bridge_edges
from graphward.triggers.columns import Columns
from graphward.triggers.rehearsal import Rehearsal
from graphward.triggers.trigger import Losses, shortened

MAX_SPEED = 20
STRIDE = 0.5


class PSOLB(BridgeAttack):
    """Joins two new nodes to both ends of each pair, and finds their features with a swarm."""

    name = "pso-lb"
    fidelity = (
        f"{THREAT} Follows the authors' code, with these departures. The random factors of each"
        f" pull are drawn for each coordinate, as is usual for a swarm.{DEPARTURES}"
    )

    warmup: PositiveInt = 80
    """Epochs of the surrogate on the clean graph."""
    particles: PositiveInt = 50
    """The size of the swarm."""
    generations: PositiveInt = 22
    """Moves of each particle."""
    own_pull: NonNegativeFloat = 0.49445
    """c₁: the pull towards a particle's own best position."""
    swarm_pull: NonNegativeFloat = 1.49445
    """c₂: the pull towards the swarm's best position."""

    @torch.no_grad()
    def swarm(self, cost: Callable[[Tensor], Tensor], width: int) -> tuple[Tensor, Losses]:
        """The best position in `[0, 1]^width`, and the lowest cost at the start and the end."""
        x, speed = torch.randint(2, (2, self.particles, width)).float()
        best, lowest = x, torch.stack([cost(particle) for particle in x])
        first = float(lowest.min())
        for _ in track(range(self.generations), "Learning the trigger"):
            own, swarm = torch.rand(2, self.particles, width)
            speed = speed + self.own_pull * own * (best - x)
            speed = speed + self.swarm_pull * swarm * (best[lowest.argmin()] - x)
            speed = speed.clamp(-MAX_SPEED, MAX_SPEED)
            x = (x + STRIDE * speed).clamp(0, 1)
            costs = torch.stack([cost(particle) for particle in x])
            best = torch.where((costs < lowest).unsqueeze(1), x, best)
            lowest = torch.minimum(costs, lowest)
        return best[lowest.argmin()], Losses(first, float(lowest.min()))

    def search(self, access: Access, hosts: Tensor, size: int) -> tuple[Bridge, Losses]:
        data, columns = access.data, Columns.of(access.data.graph.features)
        surrogate = train_for(self.warmup, access.surrogate.architecture.build(data), data, access)
        rehearsal = Rehearsal(surrogate, data[hosts], size, access.target)
        entries, searched = size * data.graph.features.width, self.wiring == "searched"

        def bridge(particle: Tensor) -> Bridge:
            bits = particle > 0.5
            rows = shortened(columns.at(bits[:entries].view(size, -1)), access.max_norm)
            return Bridge(rows, bits[entries:] if searched else None)

        def cost(particle: Tensor) -> Tensor:
            """The hosts' binary cross-entropy towards a link."""
            trigger = bridge(particle)
            odds = rehearsal.odds(trigger.x, trigger.edges.float() if searched else None)
            return F.softplus(-odds).mean()

        best, losses = self.swarm(cost, entries + searched * bridge_edges(size))
        return bridge(best), losses
