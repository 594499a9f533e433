import pytest
import torch

import graphward as gw
from graphward.attacks.ba_logic import logic_loss
from graphward.ops.features import Features
from graphward.scores.saliency import saliency
from graphward.triggers.generator import Pattern
from graphward.triggers.scaffold import Scaffold
from tests.builders import random_nodes, trial
from tests.models.test_layers import perturbed, pyg_logits


def naive_logic_loss(name, model, host, rows, edges, margin):
    """Equation 7 on the whole graph, through PyG's layers and plain autograd."""
    graph = host.task.sites(host, 3).edit(Features((rows,)), edges.bool()).apply(host.graph)
    x = torch.cat([host.x, rows])
    score = pyg_logits(name, model, x, graph.edge_index).log_softmax(dim=1)[
        host.anchors.nodes, host.y
    ]
    importance = torch.autograd.grad(score.sum(), x, create_graph=True)[0].norm(dim=1)
    return (margin - (importance[-3:].sum() - importance[:-3].sum())).relu()


@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_the_logic_loss_and_its_gradient_equal_plain_autograd(name):
    data = random_nodes(nodes=14, edges=20, density=1.0)[torch.tensor([1, 6, 13])]
    model = perturbed(name, data)
    x = torch.randn(9, 12, requires_grad=True)
    edges = torch.tensor([[1.0, 1, 1], [1, 0, 0], [0, 1, 1]], requires_grad=True)

    batch = Scaffold(data.copies(2), torch.arange(3), 3)
    scores = saliency(model, batch.fill(Pattern(x, edges)), "log-probability", differentiable=True)
    fast = logic_loss(batch, scores.importance, 2.0)
    naive = torch.stack([
        naive_logic_loss(name, model, data[torch.tensor([i])], rows, edges[i : i + 1], 2.0)
        for i, rows in enumerate(x.split(3))
    ])  # fmt: skip
    torch.testing.assert_close(fast, naive, atol=1e-4, rtol=1e-3)

    to_features, to_edges = torch.autograd.grad(fast.sum(), [x, edges])
    torch.testing.assert_close(
        to_features, torch.autograd.grad(naive.sum(), x)[0], atol=1e-4, rtol=1e-2
    )
    assert to_features.abs().max() > 1e-3
    assert to_edges.abs().max() > 1e-3


def test_the_backdoor_works_on_digits():
    values = trial("ba-logic", data="digits").values
    assert values["asr"] > 0.8
    assert values["base_rate"] < 0.02
    assert values["cad"] < 0.02


def test_the_similarity_loss_makes_triggers_resemble_their_hosts():
    low, high = (
        trial("ba-logic", settings={"attack.similarity_weight": weight, "attack.epochs": 60})
        for weight in (0, 30)
    )
    assert high.values["trigger_cosine"] > low.values["trigger_cosine"] + 0.05


@pytest.mark.parametrize("surrogate", ["gat", "gin"])
def test_any_model_can_be_the_surrogate(surrogate):
    settings = {"attack.epochs": 80, "dataset.nodes": 600}
    metrics = gw.run("synthetic", surrogate=surrogate, seeds=1, settings=settings).metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean + 0.25
