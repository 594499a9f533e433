"""GraphSAGE, ACM-GCN and the sampled GCNs, as victims and as surrogates."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import SAGEConv

import graphward as gw
from graphward.models import MODELS
from graphward.ops.features import Features
from graphward.scores.saliency import saliency
from graphward.training.trainer import Trainer, TrainSettings
from graphward.triggers.trigger import FixedTrigger
from tests.builders import SMALL, graph_trial, random_graphs, random_nodes, trial

SAGES = ["sage", "sage-max", "sage-min"]
LAYERS = [*SAGES, "acm-gcn"]
SAMPLED = ["saint-n", "saint-e", "saint-w", "fastgcn"]
CLOSE = {"atol": 1e-4, "rtol": 1e-3}


def perturbed(name, data, **settings):
    model = MODELS.configure(name, data.task.name, {"hidden": 8} | settings).build(data).eval()
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def pyg_sage(name, layer, h, edge_index):
    outputs = len(layer.bias)
    sent, own = layer.weight[:, :-outputs], layer.weight[:, -outputs:]
    messages, after = h, sent
    if name != "sage":
        messages, after = (h @ sent + layer.pool_bias).relu(), layer.after_pool
    twin = SAGEConv((len(after), len(own)), outputs, aggr=name[5:] or "mean")
    parameters = {"lin_l.weight": after.T, "lin_l.bias": layer.bias, "lin_r.weight": own.T}
    return torch.func.functional_call(twin, parameters, ((messages, h), edge_index))


def dense_acm(name, layer, h, edge_index):
    eye = torch.eye(len(h))
    joined = eye.index_put(tuple(edge_index.flip(0)), torch.tensor(1.0))
    smooth = joined / joined.sum(dim=1, keepdim=True)
    filters = zip([smooth, eye - smooth, eye], layer.weight.chunk(3, dim=1), strict=True)
    channels = [f @ (h @ w).relu() if layer.relu_first else (f @ h @ w).relu() for f, w in filters]
    gates = torch.stack([c @ a for c, a in zip(channels, layer.gate, strict=True)], 1).sigmoid()
    shares = (gates @ layer.mixing / 3).softmax(dim=1)
    return 3 * sum(shares[:, [i]] * channel for i, channel in enumerate(channels))


def reference(name, model, x, edge_index):
    for number, layer in enumerate(model.layers):
        x = (pyg_sage if name in SAGES else dense_acm)(
            name, layer, x.relu() if number else x, edge_index
        )
    return x


@pytest.mark.parametrize(("layers", "density"), [(1, 1.0), (2, 0.1), (3, 1.0)])
@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in LAYERS), ("acm-gcn", {"relu_first": True})]
)
def test_values_and_gradients_equal_the_reference(name, settings, layers, density):
    data = random_nodes(density=density)[torch.tensor([29, 3, 17, 8, 0])]
    model = perturbed(name, data, layers=layers, **settings)
    both = model(data), reference(name, model, data.x, data.edge_index)[data.anchors.nodes]
    torch.testing.assert_close(*both, **CLOSE)
    losses = (F.cross_entropy(logits, data.y) for logits in both)
    gradients = [torch.autograd.grad(loss, list(model.parameters())) for loss in losses]
    torch.testing.assert_close(*gradients, **CLOSE)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_the_gradient_of_saliency_equals_the_reference(name, weighted):
    data = random_nodes(density=1.0)
    model, x = perturbed(name, data), data.x.clone().requires_grad_()
    weight = torch.ones(len(data.graph.edges), requires_grad=True) if weighted else None
    graph = replace(data.graph, features=Features((x,)), weight=weight)
    ours = saliency(model, data.on(graph), "log-probability", differentiable=True).importance
    score = -F.cross_entropy(reference(name, model, x, data.edge_index), data.y, reduction="sum")
    theirs = torch.autograd.grad(score, x, create_graph=True)[0].norm(dim=1)
    torch.testing.assert_close(ours, theirs, **CLOSE)
    gradients = [torch.autograd.grad(each.sum(), x) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)


@pytest.mark.parametrize("name", [*LAYERS, *SAMPLED, "linkx"])
def test_an_edge_of_weight_zero_is_absent_but_has_a_gradient(name):
    data = random_nodes(density=1.0)
    model, keep = perturbed(name, data), torch.rand(len(data.graph.edges)) < 0.6
    weight = keep.float().requires_grad_()
    expected = model(data.on(data.graph.keeping(keep)))
    constant = model(data.on(replace(data.graph, weight=keep.float())))
    logits = model(data.on(replace(data.graph, weight=weight)))
    torch.testing.assert_close([logits, constant], [expected, expected], **CLOSE)
    (gradient,) = torch.autograd.grad(logits.square().sum(), weight)
    assert gradient.isfinite().all()
    assert min((gradient[part] != 0).float().mean() for part in (keep, ~keep)) > 0.8


@pytest.mark.parametrize("layers", [1, 2, 3, 4])
@pytest.mark.parametrize("name", [*LAYERS, "fastgcn", "linkx"])
def test_copied_and_isolated_samples_are_triggered_as_if_alone(name, layers):
    data = random_nodes(density=1.0)[torch.arange(20, 30)]
    model = perturbed(name, data, layers=layers)
    trigger = FixedTrigger(3 * torch.randn(3, 12), torch.tensor([True, False, True]))

    def triggered(samples):
        return model.logits(samples.edited(trigger.edit(samples)))

    expected = torch.cat([triggered(data[one]) for one in torch.arange(10)[:, None]])
    for together in (data.isolated(model.depth), data.copies(model.depth)):
        torch.testing.assert_close(triggered(together), expected, **CLOSE)


@pytest.mark.parametrize("name", LAYERS)
def test_edges_that_stand_for_their_like_give_the_true_result(name):
    """All leaves of a star are alike, so any two of them can stand for the rest."""
    data = random_nodes(nodes=9, density=1.0)
    spokes = torch.stack([torch.zeros(8).long(), torch.arange(1, 9)])
    x = data.x[torch.arange(9).clamp(max=1)]
    star = data.on(type(data.graph).of(x, spokes))[torch.tensor([0])]
    model = perturbed(name, star)
    torch.testing.assert_close(model(star.copies(2, fanout=2)), model(star), **CLOSE)


@pytest.mark.parametrize("name", LAYERS)
def test_merged_rows_train_like_all_rows(name):
    data = random_graphs(sizes=(5, 2, 9, 1, 7, 6) * 3)
    model = perturbed(name, data, layers=3, dropout=0).train()
    torch.testing.assert_close(model.training_logits(data), model(data), **CLOSE)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sage", {"fanout": 1}),
        ("sage-max", {"far_fanout": 1}),
        ("acm-gcn", {"input_dropout": 0.5}),
    ],
)
@pytest.mark.parametrize("make", [random_nodes, random_graphs])
def test_noise_is_for_training_only(make, name, settings):
    data = make()
    model = perturbed(name, data, dropout=0, **settings)
    assert torch.equal(model.training_logits(data), model.training_logits(data))
    model.train()
    assert not torch.allclose(model.training_logits(data), model.training_logits(data))


@pytest.mark.parametrize("name", [*LAYERS, *SAMPLED, "linkx"])
def test_it_trains_on_a_graph_without_edges(name):
    data = random_nodes(edges=0)
    train = Trainer(MODELS.configure(name, "node", {}), TrainSettings(epochs=1))
    assert train(data).logits(data).isfinite().all()


@pytest.mark.parametrize("name", [*LAYERS, *SAMPLED, "linkx"])
def test_it_learns_and_is_restored_as_it_was_saved(name, tmp_path):
    few = {"model.subgraphs": 50, "train.epochs": 15} if "saint" in name else {}
    settings = SMALL | few | {"dataset.signal": 2.5}
    result = gw.run("synthetic", None, name, seeds=[200], settings=settings, out=tmp_path / "run")
    assert result.metrics["accuracy"].mean > 0.75
    same = trial(None, name, seed=200, settings=settings)
    expected = same.victim.logits(same.plan.task.everything(same.dataset)).softmax(1).amax(1)
    reading = {key: value for key, value in settings.items() if key.startswith("dataset")}
    restored = gw.predict(tmp_path / "run", "synthetic", settings=reading)
    torch.testing.assert_close(torch.tensor(restored.confidence), expected, **CLOSE)


@pytest.mark.parametrize("name", LAYERS)
def test_it_classifies_graphs(name):
    run = graph_trial(model=name, settings={"train.epochs": 10})
    assert (run.victim.predict(run.split.test) == run.split.test.y).float().mean() > 0.85


@pytest.mark.parametrize("name", [*LAYERS, "saint-w", "fastgcn"])
def test_ba_logic_learns_a_trigger_against_it(name):
    run = trial("ba-logic", seed=200, settings={"attack.epochs": 12})
    few = {"subgraphs": 50} if "saint" in name else {}
    surrogate = replace(run.plan.surrogate, architecture=MODELS.configure(name, "node", few))
    run.plan = replace(run.plan, surrogate=surrogate)
    poisoning, _ = run.attacked
    before, after = poisoning.losses
    assert after < before - 0.1
    assert poisoning.trigger.edge_head.abs().sum() > 0
