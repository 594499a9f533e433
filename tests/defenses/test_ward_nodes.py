"""Ward on one large graph: each kind of finding, and each rule of the guard."""

from functools import cache

import pytest
import torch

import graphward as gw
from benchmarks import foreign
from graphward.data.graph import Graph
from graphward.data.sources import locate
from graphward.defenses.ward.groups import widest_gap
from graphward.defenses.ward.nodes import NodeWard
from graphward.defenses.ward.space import Space
from graphward.defenses.ward.wiring import dead_ends
from graphward.ops.features import Features
from graphward.tasks import TASKS
from graphward.triggers.spread import Spread
from tests.builders import random_nodes, trial

QUICK = {"train.epochs": 80, "evaluation.max_triggered": 200}
FOUND_IN_DIGITS = [name for name in foreign.ON_NODES if "80%" not in name]


@cache
def digits():
    return gw.load("digits")


def examined(data, trusted=()):
    samples = TASKS["node"].everything(locate(data, {}).load("node"))
    return NodeWard().examine(samples, samples[torch.as_tensor(trusted).long()])


@cache
def defended(attack, **settings):
    more = {key.replace("_", ".", 1): value for key, value in settings.items()}
    more |= {"attack.epochs": 80} if attack in ("ba-logic", "gta") else {}
    return trial(attack, "gcn", "ward", "digits", settings=QUICK | more)


@pytest.mark.parametrize("name", FOUND_IN_DIGITS)
def test_it_names_exactly_what_another_script_planted(name):
    data, planted = foreign.ON_NODES[name](digits(), torch.Generator().manual_seed(0))
    found = examined(data)
    assert {finding.target for finding in found.findings} == {0}
    assert found.suspects.nonzero().flatten().tolist() == sorted(planted.tolist())


def test_a_pattern_that_no_host_has_whole_is_found():
    data = digits().clone()
    data.x = torch.cat([data.x, (torch.rand(len(data.x), 400) < 0.02).float()], dim=1)
    data, planted = foreign.columns(data, torch.Generator().manual_seed(0), count=24, kept=0.8)
    suspects = examined(data).suspects
    assert suspects[planted].float().mean() > 0.9
    assert suspects.sum() <= len(planted)


@pytest.mark.parametrize("name", ["digits", "synthetic"])
def test_clean_data_has_no_finding(name):
    assert examined(name).findings == []


@pytest.mark.parametrize("name", ["one fixed node", "10 columns"])
def test_what_trusted_nodes_have_too_is_real(name):
    data, planted = foreign.ON_NODES[name](digits(), torch.Generator().manual_seed(0))
    assert examined(data, planted[:3]).findings == []


@pytest.mark.parametrize("attack", ["ba-logic", "gta"])
def test_it_removes_a_learned_backdoor(attack):
    values = defended(attack).values
    assert values["asr_undefended"] > 0.6
    assert values["excess_removed"] > 0.95
    assert values["cad"] < 0.02
    assert min(values["detection_precision"], values["detection_recall"]) > 0.9
    assert values["screen_recall"] > 0.9


@pytest.mark.parametrize(("attack", "low", "high"), [("ba-logic", 0, 0), ("gta", 0.7, 1)])
def test_only_dirty_labels_are_taken_away(attack, low, high):
    run, ward = defended(attack), NodeWard()
    data = run.training_data.without(torch.arange(0))
    none, hosts = data[torch.arange(0)], run.attacked[1].hosts
    mislabelled = ward.mislabelled(data, ward.examine(data, none))
    assert low <= mislabelled[hosts].float().mean() <= high
    assert mislabelled.sum() == mislabelled[hosts].sum()


def test_the_guard_stops_a_trigger_that_the_data_never_held():
    run = defended(None)
    guard, probes = run.defended[0].guard, run.probes[run.probes.y != 0].isolated(4)
    strong = 6 * run.split.train.x[run.split.train.y == 0][:1]
    for trigger in (Spread(strong), Spread(strong, host_row=True)):
        triggered = probes.edited(trigger.edit(probes))
        assert (run.victim.predict(triggered) == 0).float().mean() > 0.5
        assert (run.victim.predict(guard(triggered)) == 0).float().mean() < 0.05
        assert guard.flagged(triggered).all()
    assert not guard.flagged(probes).any()


def test_the_guard_judges_a_sample_alike_in_any_batch():
    predictor, test = defended("ba-logic").defended[0].predictor, defended("ba-logic").split.test
    alone = predictor.logits(test.isolated(predictor.depth))
    assert torch.allclose(alone, predictor.logits(test), atol=1e-4)


def test_dead_ends_bound_the_adaptive_attack_and_its_poison_does_not_lift_them():
    guarded, unbounded = defended("adaptive").values, defended("adaptive", defense_moved=0).values
    assert unbounded["asr"] > 0.5
    assert not guarded["detection_recall"]
    assert guarded["asr"] < 0.1


def test_dead_ends_by_hand():
    """A clique of 5, with a triangle that hangs from node 0 by node 5."""
    edges = torch.cat([torch.triu_indices(5, 5, 1), torch.tensor([[0, 5, 5, 6], [5, 6, 7, 7]])], 1)
    graph = Graph.of(torch.ones(8, 1), edges)
    found = set(map(tuple, graph.edge_index[:, dead_ends(graph, 3)].T.tolist()))
    assert found == {(5, 0), (6, 5), (7, 5), (6, 7), (7, 6)}


def test_sizes_are_those_of_the_dense_rows_however_they_are_stored():
    features = random_nodes(200, features=40).graph.features[torch.randint(200, (300,))]
    space, x, matrix = Space.of(features), features.dense(), torch.randn(40, 3)
    rows = (x - x.mean(dim=0)) * space.scale
    expected = torch.stack([rows.norm(dim=1), x.norm(dim=1), x.abs().sum(dim=1)], dim=1)
    for stored in (features, Features((x,))):
        sizes, products = space.measures(stored, matrix)
        assert torch.allclose(sizes, expected, atol=1e-4)
        assert torch.allclose(products, rows @ matrix, atol=1e-4)


def test_widest_gap_by_hand():
    assert widest_gap(torch.tensor([1.0, 1, 1, 1, 2, 8, 8, 9, 9, 9, 9]), 2) == (5, 4)


def test_it_finds_a_link_trigger_and_removes_most_of_its_gain():
    values = trial("lb", "gcn", "ward", "digits", "link", settings=QUICK).values
    assert values["detection_recall"] == values["detection_precision"] == 1
    assert values["excess_removed"] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("attack", ["ba-logic", "eba"])
def test_on_cora(attack, real_data):
    metrics = gw.run("cora", attack, defense="ward", seeds=[200]).metrics
    assert metrics["excess_removed"].mean > 0.9
    assert metrics["cad"].mean < 0.025


def test_leaves_without_features_are_no_link_trigger():
    hosts, rows = torch.arange(0, 1500, 75), torch.zeros(20, 64)
    edges = torch.stack([hosts, len(digits().x) + torch.arange(20)])
    data, _ = foreign.with_nodes(digits(), hosts, rows, edges, torch.full((20,), -1))
    assert gw.scan(data, task="link").suspects == []
