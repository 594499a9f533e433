"""What large graphs need, tried on small ones: slices, sampling, bounds and refusals."""

from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data

import graphward as gw
from graphward.data.graph import Graph
from graphward.defenses.ward.space import Space
from graphward.defenses.ward.witness import Witness
from graphward.evaluation.bounding import bounded
from graphward.models import MODELS
from graphward.ops.edges import Edges
from graphward.ops.features import Features
from tests.audit.cases import QUICK, poisoned
from tests.builders import SMALL, edge_set, random_nodes, trial

STACKS = ["gcn", "gat", "gin", "sage", "sage-max", "acm-gcn"]


@pytest.fixture
def large(monkeypatch):
    def from_now_on(edges=10):
        monkeypatch.setattr("graphward.data.graph.LARGE", edges)
        monkeypatch.setattr("graphward.data.graph.SLICE", max(20, edges))

    return from_now_on


def built(name, data, layers=3):
    return MODELS.configure(name, "node", {"layers": layers}).build(data)


@pytest.mark.parametrize("directed", [False, True])
def test_a_large_graph_has_the_same_edges_in_the_order_of_their_targets(large, directed):
    x, edges = torch.ones(30, 1), torch.randint(30, (2, 200))
    expected = Graph.of(x, edges, directed)
    large()
    found = Graph.of(x, edges, directed)
    assert edge_set(found) == edge_set(expected)
    assert len(found.edges) == len(expected.edges)
    assert found.edges.incoming.col.data_ptr() == found.edge_index.data_ptr()


def test_routes_by_hand():
    routes = Edges(torch.tensor([[2, 0, 1], [1, 1, 0]]), 4).into(torch.tensor([1, 3]))
    assert routes.layout.ptr.tolist() == [0, 3, 4]
    assert routes.layout.col.tolist() == [2, 0, 1, 3]
    assert routes.edge.tolist() == [0, 1, 4, 6]


@pytest.mark.parametrize("name", [*STACKS, "witness"])
def test_prediction_in_slices_is_exact_and_keeps_no_routes(large, name):
    data = random_nodes()[torch.randperm(30)[:20]]
    model = built(name, data) if name in STACKS else Witness.trained(data, Space(12))
    expected = model.logits(data)
    large()
    fresh = data.on(data.graph.uncached())
    torch.testing.assert_close(model.logits(fresh), expected)
    assert not fresh.graph.edges._routes


@pytest.mark.parametrize("name", ["gcn", "gin"])
@pytest.mark.parametrize("edges", [10, 10_000])
def test_summing_the_first_layer_once_changes_no_gradient(name, large, edges):
    large(edges)
    data = random_nodes()[torch.arange(9)]
    data = data.on(replace(data.graph, features=Features((data.x,))))
    model = built(name, data).eval()
    once, each_time = (
        torch.autograd.grad(logits(data).square().sum(), model.first.weight)
        for logits in (model.training_logits, model.forward)
    )
    torch.testing.assert_close(once, each_time, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", STACKS)
def test_samples_see_the_same_in_their_surroundings(name):
    data = random_nodes(200, 220)[torch.tensor([7, 3, 150, 3])]
    model, near = built(name, data), data.around(3)
    assert near.graph.nodes < data.graph.nodes / 2
    torch.testing.assert_close(model.logits(near), model.logits(data))


def test_sampled_neighbours_stand_for_the_rest():
    data = random_nodes(40, 400)[torch.arange(4)]
    model = built("gcn", data, 1)
    assert len(data.around(1, 3).graph.edges) == 12
    mean = torch.stack([model.logits(data.around(1, 3)) for _ in range(400)]).mean(dim=0)
    torch.testing.assert_close(mean, model.logits(data), atol=0.03, rtol=0)


@pytest.mark.parametrize("task", ["node", "link"])
def test_training_on_sampled_neighbourhoods_is_about_as_good(task):
    sampling = {"train.fanout": 4, "train.batch_size": 128, "train.epochs": 150}
    full, sampled = (trial(data="digits", task=task, settings=s).values for s in ({}, sampling))
    assert sampled != full
    assert sampled["accuracy"] > full["accuracy"] - 0.03


@pytest.mark.parametrize(
    ("choices", "message"),
    [({"task": "graph"}, "the graph task"), ({"model": "fastgcn"}, 'model "fastgcn"')],
)
def test_sampling_is_refused_where_it_would_do_nothing(choices, message):
    with pytest.raises(gw.InputError, match=message):
        gw.run("digits", settings={"train.fanout": 4}, **choices)


def test_a_whole_run_on_a_large_graph_says_how_it_departs(large):
    large(1000)
    settings = QUICK | {"threat.sampled_above": 100}
    result = gw.run("digits", "ba-logic", "gcn", "ward", seeds=1, settings=settings)
    assert result.metrics["asr_undefended"].mean > 0.6
    assert result.metrics["asr"].mean < 0.05
    assert result.metrics["cad"].mean < 0.02
    assert "the guard saw 2 hops" in " ".join(result.warnings)


@pytest.mark.parametrize("name", ["a triangle with random labels", "10 columns"])
def test_ward_finds_the_same_by_its_shortcuts(monkeypatch, name):
    monkeypatch.setattr("graphward.defenses.ward.groups.POOL", 300)
    monkeypatch.setattr("graphward.defenses.ward.witness.SAMPLED_ABOVE", 100)
    monkeypatch.setattr("graphward.defenses.ward.patterns.LARGE", 100)
    monkeypatch.setattr("graphward.ops.features.SHARED", 100)
    data, planted = poisoned(name)
    assert {each.id for each in gw.scan(data, settings=QUICK).suspects} == set(planted.tolist())


def test_a_hub_is_followed_in_part_and_keeps_its_degree(monkeypatch):
    monkeypatch.setattr("graphward.evaluation.bounding.HUB", 200)
    monkeypatch.setattr("graphward.evaluation.bounding.FANOUT", 50)
    data = gw.load("digits")
    spokes = torch.stack([torch.zeros(1000, dtype=torch.long), torch.arange(1, 1001)])
    data = Data(x=data.x, edge_index=torch.cat([data.edge_index, spokes], dim=1), y=data.y)
    assert "50 random neighbours" in gw.run(data, "erba", seeds=1, settings=QUICK).warnings[0]

    samples = random_nodes(300, 0)
    star = samples.on(Graph.of(samples.x, spokes[:, :299]))[torch.tensor([5])]
    near, again = bounded(star, 2), bounded(star, 2)
    assert near.graph.nodes <= 52
    assert torch.equal(near.graph.ids, again.graph.ids)
    assert near.graph.degree.max() == pytest.approx(299)


@pytest.mark.parametrize("command", [gw.run, gw.scan, gw.repair])
def test_a_model_that_cannot_fit_is_refused_with_its_size(command):
    with pytest.raises(gw.InputError, match=r"needs about [\d,.]+ GB.*model.hidden"):
        command("digits", settings={"model.hidden": 10**7})


def test_the_advice_on_memory_helps(monkeypatch):
    monkeypatch.setattr("graphward.memory.capacity", lambda _: 8e6)
    settings = SMALL | {"dataset.nodes": 6000, "model.layers": 5, "train.epochs": 2}
    with pytest.raises(gw.InputError, match=r"train\.fanout"):
        gw.run("synthetic", None, seeds=1, settings=settings)
    sampled = settings | {"train.fanout": 2, "train.batch_size": 32}
    assert gw.run("synthetic", None, seeds=1, settings=sampled).metrics["accuracy"].mean > 0


def test_data_that_cannot_fit_is_not_generated(monkeypatch):
    monkeypatch.setattr("graphward.memory.capacity", lambda _: 1e9)
    with pytest.raises(gw.InputError, match="synthetic graph needs about"):
        gw.inspect("synthetic", settings={"dataset.nodes": 10**7})


def test_many_pairs_have_the_same_dots_and_gradients(monkeypatch):
    pairs, h = trial(task="link").split.train, torch.randn(400, 8, requires_grad=True)
    found = []
    for limit in (10**6, 0):
        monkeypatch.setattr("graphward.tasks.link.GATHERED", limit)
        logits = pairs.task.from_module(h, pairs)
        found.append((logits, *torch.autograd.grad(logits.square().mean(), h)))
    torch.testing.assert_close(*found)
