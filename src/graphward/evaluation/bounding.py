"""Where the exact neighbourhoods of test samples would be too large, what stands in for them."""

from dataclasses import dataclass, replace
from typing import Self

import torch

from graphward.ops.unfold import field_sizes
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.training.seeds import seeded

HUB = 2048
FANOUT = 512
MAX_FIELD = 10_000
"""In a large graph, about the most nodes that one sample sees."""
MAX_WORK = 1e9
MAX_CLEAN = 5000


def fanout_in(samples: Samples, depth: int) -> int | None:
    """How many of a node's neighbours are followed, unless the whole graph is used as it is."""
    if samples.task.batched or not len(samples):
        return None
    if samples.graph.large:
        return int(max(2, min(FANOUT, MAX_FIELD ** (1 / depth) + 1e-6)))
    return FANOUT if samples.graph.degree.max() > HUB else None


def bounded(samples: Samples, depth: int) -> Samples:
    """The same on every call. A neighbour that is followed stands for those that are not."""
    if (fanout := fanout_in(samples, depth)) is None:
        return samples
    with seeded(0, "bounded", samples.y.device):
        return samples.around(depth, fanout)


@dataclass(frozen=True)
class Yardstick:
    """The samples that a run is measured on."""

    split: Split
    probes: Samples
    depth: int
    """Of the neighbourhoods in which the probes are triggered."""
    departures: tuple[str, ...]
    """From the exact protocol, in words."""

    @classmethod
    def of(cls, split: Split, probes: Samples, depth: int, guarded: int | None) -> Self:
        """`guarded` is the depth of the defended predictor, if there is one."""
        graph, departures = probes.graph, []
        large = graph.large and not probes.task.batched
        if guarded and guarded > depth and (large or _work(probes, guarded) > MAX_WORK):
            departures.append(f"For the graph's size, the guard saw {depth} hops of a sample")
        else:
            depth = max(depth, guarded or 0)
        if (fanout := fanout_in(probes, depth)) and graph.degree.max() > fanout:
            departures.append(
                f"Around triggered samples, nodes had {fanout:,} random neighbours at most"
            )
        if guarded and large:
            test, validation = (
                bounded(part[torch.arange(min(len(part), MAX_CLEAN))], depth)
                for part in (split.test, split.validation)
            )
            split = replace(split, test=test, validation=validation)
            departures.append(f"Accuracy is that of {len(test):,} random samples, seen likewise")
        return cls(split, bounded(probes, depth), depth, tuple(departures))


def _work(probes: Samples, depth: int) -> float:
    if probes.task.batched or fanout_in(probes, depth):
        return 0
    return float(field_sizes(probes.graph.edges, depth // 2 + 1)[probes.anchors.nodes].sum())
