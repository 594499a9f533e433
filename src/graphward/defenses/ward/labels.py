"""Whether a graph's label fits what it is made of."""

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.data.dataset import UNLABELLED
from graphward.tasks.samples import Samples
from graphward.training.adam import Adam

STEPS = 100
LEAST = 0.02


def label_doubt(data: Samples, ignored: Tensor | None = None) -> Tensor:
    """What each graph's label adds to its log-odds of poison, if half of all attacks change labels.

    The judge is a linear model of a graph's size and mean row, which no edit to its edges can
    sway. It does not see the nodes of the mask `ignored`, and does not learn from their graphs.
    """
    seen = torch.ones_like(data.x[:, :1]) if ignored is None else (~ignored).float().unsqueeze(1)
    sizes = data.anchors.pool(seen).clamp_min(1)
    summary = torch.column_stack([data.anchors.pool(data.x * seen) / sizes, sizes.log(), sizes])
    summary = F.pad(
        (summary - summary.mean(dim=0)) / (summary.std(dim=0) + 1e-6), (0, 1), value=1.0
    )
    learned = (data.y != UNLABELLED) & (sizes.squeeze(1) == data.anchors.sizes)
    x, y = summary[learned], data.y[learned]

    weight = torch.zeros(x.shape[1], data.classes, requires_grad=True)
    optimiser = Adam([weight], 0.1, 1 / len(data))
    balance = 1 / y.bincount(minlength=data.classes).clamp_min(1)
    for _ in range(STEPS * bool(len(y))):
        optimiser.descend(F.cross_entropy(x @ weight, y, balance))
    own = (
        (summary @ weight.detach()).softmax(dim=1)[torch.arange(len(data)), data.y].clamp_min(LEAST)
    )
    ratio = (1 - own) / own / (data.classes - 1)
    return ((1 + ratio) / 2).log() * (data.y != UNLABELLED)
