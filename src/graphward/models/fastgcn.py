"""FastGCN: each layer sees a sample of the nodes below it, drawn by importance."""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt

from graphward.models.sampled import Draw, SampledGCN, Sampler, whole_adjacency
from graphward.ops.sampling import sampled_columns
from graphward.tasks.samples import Samples


class FastGCN(SampledGCN):
    """A GCN trained on nodes that are drawn layer by layer."""

    name = "fastgcn"
    paper = "Chen, Ma and Xiao, FastGCN, ICLR 2018"
    fidelity = (
        "As in the authors' code, a node's odds are the length of its column among the rows above."
        " Every layer is sampled, where their final model computes the first exactly. Each step"
        " draws its own batch, and an epoch has as many steps as would cover the labelled nodes."
    )

    batch_size: PositiveInt = 256
    """Labelled nodes in each step."""
    draws: PositiveInt = 400
    """Nodes drawn for each layer, with replacement (t in the paper)."""

    def sampler(self) -> Sampler:
        return LayerSampler(self)


@dataclass(frozen=True)
class LayerSampler(Sampler):
    settings: FastGCN

    def steps(self, batch: Samples) -> int:
        return -(-len(batch) // self.settings.batch_size)

    def draw(self, batch: Samples) -> Draw:
        samples = torch.randperm(len(batch), device=batch.y.device)[: self.settings.batch_size]
        whole, nodes, adjacencies = whole_adjacency(batch), batch.anchors.nodes[samples], []
        for _ in range(self.settings.layers):
            adjacency, nodes = sampled_columns(whole[nodes], self.settings.draws)
            adjacencies.append(adjacency)
        return Draw(nodes, adjacencies[::-1], samples)
