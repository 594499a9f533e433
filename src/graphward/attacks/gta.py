"""GTA: a trigger made for each graph, and a model trained together with it."""

from copy import deepcopy

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from graphward.attacks.attack import Attack, Poisoning
from graphward.data.edit import Edit
from graphward.ops.features import Features
from graphward.ops.sparse import Layout, Sparse
from graphward.ops.unfold import unfold
from graphward.progress import track
from graphward.tasks.samples import Samples
from graphward.tasks.sites import Sites
from graphward.training.adam import Adam
from graphward.training.trainer import classification_loss
from graphward.triggers.access import Access
from graphward.triggers.learned import LearnedTrigger, Pattern, Shape, straight_through
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import select_hosts
from graphward.triggers.trigger import Losses, shortened


class GTA(Attack):
    """Learns each graph's trigger and the model in turn, and hands the model over."""

    name = "gta"
    tasks = ("graph",)
    clean_label = False
    paper = "Xi, Pang, Ji and Wang, Graph Backdoor, USENIX Security 2021"
    fidelity = (
        "Follows the authors' code, with these departures. Edges come from an MLP on pairs of"
        " nodes, so that node order and graph size do not matter. Edges and features step together."
        " Clean graphs come in batches, rows obey the norm limit, and no test data stops a round."
    )

    handover: bool = True
    """The attacker trains the victim. If false, the victim is trained on the poisoned data."""
    rounds: PositiveInt = 12
    """Turns of the generator and then the model."""
    generator_steps: PositiveInt = 20
    """Steps of the generator in each round."""
    model_steps: PositiveInt = 40
    """Steps of the model in each round."""
    learning_rate: PositiveFloat = 0.01
    """The generator's step size."""
    model_rate: PositiveFloat = 0.0005
    """The model's first step size. It falls to 0 over the rounds."""
    clean_weight: NonNegativeFloat = 1
    """λ: the weight of the clean graphs' loss, against 1 for the poisoned graphs'."""
    hidden: PositiveInt = 64
    """The generator's hidden width."""

    @property
    def hands_over(self) -> bool:
        return self.handover

    @property
    def uses_surrogate(self) -> bool:
        return not self.handover

    def poison(self, access: Access) -> Poisoning:
        trainer, task = access.victim or access.surrogate, access.data.task
        model = trainer(access.data)
        hosts = select_hosts(access, "random")
        labels = torch.full_like(hosts, access.target)
        graphs = task.select(access.data.relabelled(hosts, labels), hosts)
        poisoned = Scaffold(graphs, torch.arange(len(hosts)), access.trigger_size)
        seen = surroundings(graphs, task.sites(graphs, access.trigger_size))
        generator = AdaptiveTrigger(Shape.of(access, self.hidden))
        generator.scale.copy_(seen.square().mean().sqrt())
        untrained = deepcopy(generator)
        outer = Adam(generator.parameters(), self.learning_rate)
        inner = trainer.settings.optimiser(model)
        epochs = task.epochs(access.data.without(hosts), trainer.settings.batch_size)
        clean = (batch for epoch in epochs for batch in epoch)

        def loss(trigger: AdaptiveTrigger) -> Tensor:
            return classification_loss(model, poisoned.fill(trigger(seen)))

        # The model stays in evaluation mode: a batch of poisoned graphs would skew its statistics.
        for turn in track(range(self.rounds), "Learning the trigger"):
            for _ in range(self.generator_steps):
                outer.descend(loss(generator))
            with torch.no_grad():
                triggered = poisoned.fill(generator(seen))
            inner.rate = self.model_rate * (1 - turn / self.rounds)
            for _ in range(self.model_steps):
                keep = self.clean_weight * classification_loss(model, next(clean))
                inner.descend(classification_loss(model, triggered) + keep)
        losses = Losses(loss(untrained).item(), loss(generator).item())
        victim = model if self.handover else None
        return Poisoning(hosts, generator, labels=labels, model=victim, losses=losses)


def surroundings(graphs: Samples, sites: Sites) -> Tensor:
    """`B [X, 1]` at the emptied sites, for `B = 1[A + A² > 0]`: `[graphs, size, features + 1]`."""
    members = sites.members.flatten()
    blank = Features((torch.zeros(1, graphs.graph.features.width),), torch.zeros_like(members))
    graph = sites.edit(blank, torch.zeros_like(sites.inner[0]).bool()).apply(graphs.graph)
    near = unfold(graph.edges, members, torch.arange(len(members)), 2, 2, None)
    reach, _ = Layout.sort(near.owner, near.node, len(members), graph.nodes)
    return (Sparse.ones(reach) @ F.pad(graph.x, (0, 1), value=1)).view(*sites.members.shape, -1)


class AdaptiveTrigger(LearnedTrigger):
    """One 3-layer MLP gives each site's features, and another the edge between each two."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.scale = nn.Buffer(torch.ones(()))
        self.features = _mlp(shape.width + 1, shape.hidden, shape.width)
        self.edges = _mlp(shape.width + 1, shape.hidden, 1)

    def forward(self, seen: Tensor) -> Pattern:
        shape, seen = self.shape, seen / self.scale
        x = self.features(seen).relu().flatten(0, 1) * shape.typical_norm
        pairs = seen[:, torch.triu_indices(shape.size, shape.size, 1)].mean(dim=1)
        edges = straight_through(self.edges(pairs).squeeze(2).sigmoid())
        return Pattern(shortened(x, shape.max_norm), edges)

    @torch.no_grad()
    def edit(self, samples: Samples) -> Edit:
        sites = samples.task.sites(samples, self.shape.size)
        pattern = self.forward(surroundings(samples, sites))
        return sites.edit(Features((pattern.x,)), pattern.edges.bool())


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(hidden, outputs)
    nn.init.constant_(last.bias, 0.1)  # so that no output starts dead behind a ReLU
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), last
    )
