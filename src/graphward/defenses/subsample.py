"""Randomized subsampling: train and predict on random shares of each graph's pairs."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from graphward.defenses.defense import Case, Defended, Defense
from graphward.models.model import Model, Predictor
from graphward.ops.ragged import ranks
from graphward.tasks.samples import Samples
from graphward.training.trainer import classification_loss


class Subsample(Defense):
    """Keeps a random share of each graph's pairs, and predicts by a vote."""

    name = "subsample"
    tasks = ("graph",)
    paper = "Zhang, Jia, Wang and Gong, Backdoor Attacks to Graph Neural Networks, SACMAT 2021"
    fidelity = "Follows the authors' code, which has no vote. The certified radius is not computed."

    keep: float = Field(0.1, gt=0, le=1)
    """β: the share of all pairs of nodes whose edge, if they have one, is kept."""
    votes: PositiveInt = 100
    """Subsamples for each prediction."""

    def defend(self, case: Case) -> Defended:
        model = case.train(
            case.data, lambda m, batch: classification_loss(m, subsampled(batch, self.keep))
        )
        return Defended(Vote(model, self))


class Vote(Predictor):
    def __init__(self, model: Model, settings: Subsample) -> None:
        super().__init__()
        self.model = model
        self.settings = settings
        self.depth = model.depth

    def forward(self, samples: Samples) -> Tensor:
        """The logarithm of one more than each class's votes."""
        drawn = (subsampled(samples, self.settings.keep) for _ in range(self.settings.votes))
        votes = torch.stack([self.model.predict(each) for each in drawn])
        return F.one_hot(votes, samples.classes).sum(dim=0).log1p()


def subsampled(graphs: Samples, keep: float) -> Samples:
    """Without listing the pairs: how many of the chosen ones are edges is hypergeometric."""
    owner = graphs.pair_records
    nodes = graphs.anchors.sizes.numpy(force=True)
    edges = owner.bincount(minlength=len(graphs)).numpy(force=True)
    pairs = nodes * (nodes - 1) // 2
    rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
    kept = owner.new_tensor(rng.hypergeometric(edges, pairs - edges, (keep * pairs).astype(int)))
    return graphs.on(graphs.graph.only(ranks(torch.rand(len(owner)), owner) < kept[owner]))
