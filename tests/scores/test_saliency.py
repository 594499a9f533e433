from dataclasses import replace

import pytest
import torch
from torch import nn
from torch_geometric.nn import GATConv

from graphward.models.adapter import Adapter
from graphward.ops.features import Features
from graphward.scores.saliency import saliency, trainable_saliency
from tests.builders import random_nodes
from tests.models.test_layers import perturbed, pyg_twin


class Attending(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.conv = GATConv(*layer.weight.shape)
        self.conv.load_state_dict(pyg_twin("gat", layer)[1])

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


@pytest.fixture
def sample():
    return random_nodes(density=1.0)[torch.tensor([3])].copies(1)


@pytest.mark.parametrize("own", [False, True])
def test_in_a_loss_a_node_is_as_important_as_the_attention_that_it_gets(sample, own):
    built_in = perturbed("gat", sample, layers=1)
    module = Attending(built_in.first)
    model = Adapter(module, per_graph=False) if own else built_in
    _, (edges, shares) = module.conv(sample.x, sample.edge_index, return_attention_weights=True)
    inward = edges[1] == sample.anchors.nodes
    expected = torch.zeros(len(sample.x)).index_add(0, edges[0, inward], shares[inward, 0])
    expected *= built_in.first.weight[:, sample.y].norm()

    torch.testing.assert_close(trainable_saliency(model, sample, "logit").importance, expected)
    assert not saliency(model, sample, "logit").importance.allclose(expected, atol=1e-3)


def test_the_logits_of_a_loss_keep_their_gradient_through_attention(sample):
    model, x = perturbed("gat", sample, layers=1), sample.x.clone().requires_grad_()
    sample = sample.on(replace(sample.graph, features=Features((x,))))
    ours, plain = trainable_saliency(model, sample, "logit").logits, model(sample)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (ours, plain)))
