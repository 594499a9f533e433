"""Each built-in model against the PyG layers that it replaces."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import global_add_pool

from benchmarks.plain_pyg import conv
from graphward.models import MODELS
from tests.builders import random_graphs, random_nodes

NAMES = ["gcn", "gat", "gin"]


def pyg_twin(name, layer):
    """PyG's layer, and its parameters as functions of ours."""
    inputs, width = layer.weight.shape
    if name == "gin":
        twin = conv(name, inputs, layer.second.out_features, width, 1)
        return twin, {
            "nn.0.weight": layer.weight.T,
            "nn.0.bias": layer.bias,
            "nn.2.weight": layer.second.weight,
            "nn.2.bias": layer.second.bias,
        }
    parameters = {"lin.weight": layer.weight.T, "bias": layer.bias}
    if name == "gat":
        parameters |= {"att_src": layer.source[None], "att_dst": layer.target[None]}
    return conv(name, inputs, width, width, getattr(layer, "heads", 1)), parameters


def pyg_logits(name, model, x, edge_index):
    for number, layer in enumerate(model.layers):
        if number:
            x = F.elu(x) if name == "gat" else F.relu(x)
        x = torch.func.functional_call(*pyg_twin(name, layer), (x, edge_index))
    return x


def perturbed(name, data, layers=2):
    model = MODELS[name](layers=layers, hidden=8).build(data).eval()
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


@pytest.mark.parametrize("density", [0.1, 1.0])
@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_values_and_gradients_equal_pygs(name, layers, density):
    data = random_nodes(density=density)[torch.tensor([29, 3, 17, 8, 0])]
    model = perturbed(name, data, layers)
    ours = model(data)
    theirs = pyg_logits(name, model, data.x, data.edge_index)[data.anchors.nodes]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(F.cross_entropy(logits, data.y), list(model.parameters()))
        for logits in (ours, theirs)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_an_edge_of_weight_zero_is_absent_but_has_a_gradient(name):
    data = random_nodes(density=1.0)
    model, keep = perturbed(name, data), torch.rand(len(data.graph.edges)) < 0.6
    weight = keep.float().requires_grad_()
    logits = model(data.on(replace(data.graph, weight=weight)))
    torch.testing.assert_close(
        logits, model(data.on(data.graph.keeping(keep))), atol=1e-4, rtol=1e-4
    )
    (gradient,) = torch.autograd.grad(logits.square().sum(), weight)
    assert gradient.isfinite().all()
    assert (gradient[~keep] != 0).float().mean() > 0.9


def test_attention_survives_enormous_features():
    data = random_nodes(density=1.0)
    x = data.x * 10.0 ** torch.randint(5, (30, 1))
    data = data.on(type(data.graph).of(x, data.edge_index))
    model = perturbed("gat", data)
    expected = pyg_logits("gat", model, x, data.edge_index)
    torch.testing.assert_close(model(data), expected, atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_renumbering_the_nodes_changes_nothing(name):
    data, order = random_nodes(), torch.randperm(30)
    model = perturbed(name, data)
    torch.testing.assert_close(
        model(data.task.select(data, order)), model(data)[order], atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("name", ["gcn", "gin"])
def test_a_graph_classifier_equals_pygs(name):
    data = random_graphs()
    model = MODELS[name](layers=3, hidden=8, batch_norm=True, dropout=0).build(data)
    h = data.x
    for layer in model.layers:
        h = torch.func.functional_call(*pyg_twin(name, layer), (h, data.edge_index))
        h = F.batch_norm(h, None, None, training=True).relu()
    theirs = model.readout.head(global_add_pool(h, data.anchors.owner) / 5)
    torch.testing.assert_close(model(data), theirs, atol=1e-4, rtol=1e-4)
