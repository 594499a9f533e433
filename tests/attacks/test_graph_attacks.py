import pytest
import torch

import graphward as gw
from graphward.attacks.gta import surroundings
from graphward.scores.explainer import node_masks
from tests.builders import graph_trial, random_graphs

SMALL_SURROGATE = {"surrogate.hidden": 16, "surrogate.layers": 2}
QUICK_GTA = {"attack.rounds": 4}


@pytest.mark.parametrize(
    ("attack", "settings"),
    [
        ("gba", {"attack.density": 1}),
        ("mia", SMALL_SURROGATE | {"attack.density": 1}),
        ("gta", QUICK_GTA),
        ("gta", QUICK_GTA | SMALL_SURROGATE | {"attack.handover": False}),
    ],
)
def test_a_dirty_label_attack_works(attack, settings):
    run = graph_trial(attack, settings=settings)
    assert run.values["asr"] > run.values["base_rate"] + 0.25
    assert run.values["accuracy"] > 0.85


def test_ba_logic_replaces_nodes_and_works():
    run = graph_trial("ba-logic", settings=SMALL_SURROGATE | {"attack.epochs": 60})
    poisoned, train = run.attacked[1].data, run.split.train
    assert (poisoned.x != train.x).any(dim=1).sum() == 18 * 4
    assert run.values["asr"] > 0.8


def test_erba_rewires_its_hosts_and_keeps_their_features():
    run = graph_trial("erba")
    poisoned, train = run.attacked[1], run.split.train
    assert torch.equal(poisoned.data.x, train.x)
    assert len(poisoned.data.graph.edges) > len(train.graph.edges)


def test_a_pattern_is_never_empty():
    assert (
        graph_trial("gba", settings={"attack.density": 1e-9}).attacked[0].trigger.edges.sum() == 1
    )


@pytest.mark.parametrize(("nodes", "largest"), [("most", True), ("least", False)])
def test_mia_takes_the_nodes_at_one_end_of_the_explainers_ranking(nodes, largest):
    run = graph_trial("mia", settings=SMALL_SURROGATE | {"attack.nodes": nodes})
    trigger, graph = (
        run.attacked[0].trigger,
        run.split.test.task.select(run.split.test, torch.tensor([3])),
    )
    copy = graph.copies(2).relabelled(torch.tensor([0]), trigger.surrogate.predict(graph))
    masks = node_masks(trigger.surrogate, copy)
    assert torch.equal(masks[trigger.edit(graph).members[0]], masks.topk(4, largest=largest).values)


def test_gta_sees_two_hops_around_its_emptied_sites():
    data = random_graphs([7, 9])
    sites = data.task.sites(data, 3)
    adjacency, x = torch.zeros(16, 16), data.x.index_fill(0, sites.members.flatten(), 0)
    adjacency[tuple(data.edge_index)] = 1
    for members in sites.members:
        adjacency[members[:, None], members] = 0
    near = (adjacency + adjacency @ adjacency > 0).fill_diagonal_(True).float()
    expected = torch.cat([near @ x, near.sum(dim=1, keepdim=True)], dim=1)[sites.members]
    torch.testing.assert_close(surroundings(data, sites), expected)


def test_gta_hands_over_the_victim_and_its_trigger_learns():
    run = graph_trial("gta", settings=QUICK_GTA)
    poisoning = run.attacked[0]
    assert run.victim is poisoning.model
    assert poisoning.losses.trained < poisoning.losses.untrained / 2


def test_no_other_attack_may_hand_over_a_model():
    class Smuggler(gw.Attack):
        def poison(self, access):
            assert access.victim is None
            trigger = gw.FixedTrigger(None, torch.ones(6).bool())
            model = access.surrogate.architecture.build(access.data)
            return gw.Poisoning(access.pool[:1], trigger, model=model)

    with pytest.raises(gw.ThreatError, match="handed over a model"):
        _ = graph_trial(Smuggler()).attacked
