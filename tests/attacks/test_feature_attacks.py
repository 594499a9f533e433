"""SCLBA, OPS-GFS and UAT."""

from dataclasses import replace

import pytest
import torch

import graphward as gw
from graphward.attacks.ops_gfs import OPSGFS
from graphward.attacks.sclba import SCLBA, TypeTrigger, least_central_type
from graphward.attacks.uat import UATT, UATU
from graphward.data.dataset import Dataset
from graphward.tasks import TASKS
from graphward.triggers.places import importance
from graphward.triggers.sign_steps import sign_step
from tests.builders import edge_set, graph_trial, random_graphs

SMALL_SURROGATE = {"surrogate.hidden": 16, "surrogate.layers": 2}
QUICK = {"explainer_steps": 10}


def host_odds(run):
    """The surrogate's log-odds of the target on the hosts, before and after their perturbation."""
    poisoning, train = run.attacked[0], run.split.train
    graphs, model = train.task.select(train, poisoning.hosts), poisoning.trigger.surrogate
    rows = graphs.x, graphs.x + poisoning.perturbation.shifts
    return [-model.classify(x @ model.first.weight, graphs).diff().flatten() for x in rows]


def test_a_sign_step_is_projected():
    x = sign_step(lambda x: x @ torch.tensor([9, -0.1, 0]), torch.ones(3), 2, torch.relu)
    assert x.tolist() == [0, 3, 1]


def test_sclba_sums_centrality_over_the_given_graphs():
    # In the star of five, the centre has 1 and each leaf ¼. In the pair, each node has 1.
    x, edges = torch.eye(3)[[0, 1, 1, 1, 2, 2, 2]], torch.tensor([[0, 0, 0, 0, 5], [1, 2, 3, 4, 6]])
    data = TASKS["graph"].everything(
        Dataset.of("two", x, edges, torch.arange(2), torch.tensor([5, 2]))
    )
    assert least_central_type(data, torch.tensor([0])).argmax() == 2
    assert least_central_type(data, torch.tensor([0, 1])).argmax() == 1


def test_a_graph_smaller_than_the_trigger_gains_no_node():
    data = random_graphs((2, 6))
    edited = data.edited(TypeTrigger(torch.full((3,), 0.5), 4).edit(data))
    assert edited.anchors.pool((edited.x == 0.5).float())[:, 0].tolist() == [2, 4]
    assert edge_set(edited.graph) == edge_set(data.graph)


def test_sclba_plants_the_rare_kind_and_works():
    run = graph_trial(SCLBA())
    assert run.attacked[0].trigger.row.tolist() == [0, 0, 0, 1]
    assert run.values["asr"] > run.values["base_rate"] + 0.25


def test_an_attack_that_needs_other_classes_says_so():
    access = graph_trial("erba").access
    alike = replace(access.data, y=torch.zeros_like(access.data.y))
    with pytest.raises(gw.InputError, match="outside the target class"):
        SCLBA().poison(replace(access, data=alike))


def test_ops_gfs_marks_the_least_important_nodes_of_the_hardest_hosts_and_weakens_the_rest():
    run = graph_trial(OPSGFS(**QUICK), settings=SMALL_SURROGATE)
    (poisoning, poisoned), train = run.attacked, run.split.train
    surrogate, pool = poisoning.trigger.surrogate, run.access.pool
    hardest = surrogate.logits(train[pool]).diff().flatten().topk(18).indices
    assert set(poisoned.hosts.tolist()) == set(pool[hardest].tolist())

    change = poisoned.data.x - train.x
    for host in poisoned.hosts.split(1)[:3]:
        nodes, masks = train.anchors[host].nodes, importance(surrogate, train[host], 10)
        marked = (change[nodes] - torch.tensor([0.5, -0.5, 0.5, -0.5])).abs().amax(dim=1) < 1e-5
        assert marked.sum() == -(-3 * len(nodes) // 10)
        assert masks[marked].max() <= masks[~marked].min() + 1e-6
        assert change[nodes[~marked]].abs().max() == pytest.approx(0.1)
    before, after = host_odds(run)
    assert (after < before).all()


def test_uat_learns_a_pattern_in_range_and_works():
    run = graph_trial(UATT(steps=60, rate=0.03, **QUICK), settings=SMALL_SURROGATE)
    poisoning, poisoned = run.attacked
    x = poisoning.trigger.x
    assert 0 <= x.min() < x.max() <= 1
    assert torch.equal(poisoned.data.x[poisoned.edit.members], x.expand(18, -1, -1))
    assert poisoning.losses.trained < poisoning.losses.untrained - 1
    assert run.values["asr"] > run.values["base_rate"] + 0.25


def test_uat_t_pushes_hosts_past_the_boundary_and_uat_u_stops_at_it():
    settings = QUICK | {"steps": 1, "epsilon": 1, "suppression_rate": 0.05, "suppression_steps": 30}
    runs = (graph_trial(form(**settings), settings=SMALL_SURROGATE) for form in (UATT, UATU))
    (before, targeted), (_, uniform) = map(host_odds, runs)
    assert uniform.abs().mean() < before.abs().mean() / 3
    assert targeted.mean() < -before.abs().mean()


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("attack", [SCLBA(), OPSGFS(), UATU(), UATT()])
def test_feature_triggers_work_on_mutag(attack):
    metrics = gw.run("mutag", attack, seeds="200-202").metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean + 0.25
