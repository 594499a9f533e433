"""Triggers that are written into real nodes: columns that stand out together, or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from graphward.defenses.ward.finding import MIN_HOSTS, Finding, common_class, strangers
from graphward.ops.features import Features
from graphward.tasks.samples import Samples
from graphward.triggers.overwriting import FixedFeatures

SAMPLE = 1500
SEEDS = 3
MIN_COLUMNS = 3
MAX_COLUMNS = 256
MIN_CARRIERS = 8
MAX_SHARE = 0.7
"""A pattern in more of its class than this is simply what the class looks like."""
WHOLE = 0.8
PART = 0.5
"""The shares of a pattern's columns that make a carrier, and a near miss."""
NEAR_MISSES = 0.35


class Pattern(nn.Module):
    """Values in some columns. A row has one if it lies on that value's side of `bound`."""

    columns: Tensor
    bound: Tensor
    value: Tensor
    usual: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.columns = nn.Buffer(torch.zeros(size, dtype=torch.long))
        self.bound, self.value, self.usual = (nn.Buffer(torch.zeros(size)) for _ in range(3))

    def shares(self, features: Features) -> Tensor:
        cells = features.columns(self.columns)
        return ((cells - self.bound) * (self.value - self.usual) > 0).float().mean(dim=1)

    def erased(self, features: Features) -> Features:
        rows = (self.shares(features) > PART).nonzero().squeeze(1)
        if not len(rows):
            return features
        x = features[rows].dense().clone()
        x[:, self.columns] = self.usual
        return features.written(rows, Features.of(x))


@dataclass(frozen=True)
class Written(Finding):
    pattern: Pattern


def planted_patterns(data: Samples) -> Iterator[Written]:
    """`data` has a sample for each node, in order."""
    features = data.graph.features
    sample = features[torch.randperm(len(features))[:SAMPLE]].dense()
    usual = sample.median(dim=0).values
    reach = (sample - usual).abs().mean(dim=0)
    rarity = -_marks(sample, usual, reach).float().mean(dim=0).clamp_min(1 / len(sample)).log()
    for label in range(data.classes):
        own = (data.y == label).nonzero().squeeze(1)
        if len(own) < MIN_CARRIERS:
            continue
        x = features[own[torch.randperm(len(own))[:SAMPLE]]].dense()
        for rows, marked in _blocks(_marks(x, usual, reach), rarity):
            pattern = Pattern(len(columns := marked % features.width))
            low, pattern.value, high = x[rows][:, columns].quantile(
                x.new_tensor([0.1, 0.5, 0.9]), 0
            )
            pattern.columns, pattern.usual = columns, usual[columns]
            pattern.bound = pattern.usual.lerp(low.where(marked < features.width, high), 0.9)
            if finding := _judged(data, pattern, label):
                yield finding


def _marks(x: Tensor, usual: Tensor, reach: Tensor) -> Tensor:
    """For each column whether a value is high, and then for each whether it is low."""
    return torch.cat([x > usual + reach, x < usual - reach], dim=1)


def _blocks(marks: Tensor, rarity: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Rows and columns that are marked throughout, from the rows that share the rarest marks."""
    used = (marks.sum(dim=0) >= MIN_CARRIERS).nonzero().squeeze(1)
    marks, rarity = marks[:, used].float(), rarity[used]
    shared, nearest = ((marks * rarity) @ marks.T).topk(MIN_CARRIERS, dim=1)
    waiting = shared[:, -1].clone()
    for _ in range(SEEDS):
        rows = nearest[waiting.argmax()]
        waiting[rows] = -1
        for _ in range(3):
            columns = (marks[rows].mean(dim=0) >= WHOLE).nonzero().squeeze(1)
            held = marks[:, columns] @ rarity[columns]
            rows = (held > WHOLE * rarity[columns].sum()).nonzero().squeeze(1)
        if len(columns) >= MIN_COLUMNS and len(rows) >= MIN_HOSTS:
            waiting[rows] = -1
            yield rows, used[columns[rarity[columns].argsort(descending=True)[:MAX_COLUMNS]]]


def _judged(data: Samples, pattern: Pattern, label: int) -> Written | None:
    shares, own = pattern.shares(data.graph.features), data.y == label
    carriers = (shares >= WHOLE).nonzero().squeeze(1)
    near_misses = int((shares >= PART).sum()) - len(carriers)
    if (
        not MIN_CARRIERS <= own[carriers].sum() <= MAX_SHARE * own.sum()
        or near_misses > NEAR_MISSES * len(carriers)
        or common_class(data.y[carriers], data.y) != label
        or not strangers(data, carriers, own)
    ):
        return None
    row = torch.zeros(data.graph.features.width)
    specimen = FixedFeatures(
        row.index_put((pattern.columns,), pattern.value),
        row.bool().index_fill(0, pattern.columns, True),
        torch.inf,
    )
    return Written(
        f"one of {len(carriers):,} unrelated nodes of one class that stand out in the same"
        f" {len(pattern.columns)} features",
        label,
        carriers=carriers,
        scores=shares[carriers] / WHOLE,
        hosts=carriers,
        nodes=carriers,
        specimens=[specimen],
        pattern=pattern,
    )
