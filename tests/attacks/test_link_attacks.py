"""SNTBA, LB and PSO-LB."""

from dataclasses import replace

import pytest
import torch

import graphward as gw
from graphward.attacks.lb import LB, misses
from graphward.attacks.pso_lb import PSOLB
from graphward.attacks.sntba import SNTBA
from graphward.evaluation.triggering import trigger_edits, triggered
from graphward.models.choice import choose_model
from graphward.ops.features import Features
from graphward.training.trainer import Trainer, TrainSettings
from graphward.triggers.bridge import Bridge
from graphward.triggers.columns import Columns
from graphward.triggers.rehearsal import Rehearsal
from tests.builders import trial
from tests.models.test_own import Net
from tests.tasks.test_link import links, pairs

QUICK = {
    SNTBA: {},
    LB: {"warmup": 10, "interval": 3},
    PSOLB: {"warmup": 10, "particles": 6, "generations": 5},
}


def link_trial(form, **settings):
    return trial(form(**QUICK[form] | settings), task="link", settings={"threat.budget": 12})


def on_binary_features(access):
    x = (torch.rand(access.data.graph.nodes, 16) < torch.linspace(0.1, 0.9, 16)).float()
    data = access.data.on(replace(access.data.graph, features=Features.of(x)))
    return replace(access, data=data, max_norm=torch.inf)


@pytest.mark.parametrize("labels", ["dirty", "clean"])
@pytest.mark.parametrize(("form", "nodes"), [(SNTBA, 1), (LB, 2), (PSOLB, 2)])
def test_hosts_share_their_trigger_and_are_positives_in_the_victims_loss(form, nodes, labels):
    run = link_trial(form, labels=labels)
    poisoned, train = run.attacked[1], run.split.train
    hosts = pairs(train[poisoned.hosts], int(labels == "clean"))
    assert len(hosts) == 12
    new = range(train.graph.nodes, train.graph.nodes + nodes)
    expected = {(end, node) for pair in hosts for end in pair for node in new}
    expected |= hosts if form is SNTBA else {tuple(new)}
    assert links(poisoned.data.graph) == links(train.graph) | expected

    batch = next(train.task.batches(poisoned.data, None))
    assert pairs(batch, 1) == links(poisoned.data.graph) | hosts
    assert len(pairs(batch, 1)) == batch.y.sum()


def test_each_test_pair_is_triggered_as_if_alone():
    run = link_trial(LB)
    trigger, probes, model = run.attacked[0].trigger, run.split.probes[torch.arange(20)], run.victim
    (together,) = triggered(probes, trigger_edits(probes, trigger, run.access, 2), 2)
    alone = (probes[one] for one in torch.arange(20).split(1))
    expected = torch.cat([model.logits(one.edited(trigger.edit(one))) for one in alone])
    torch.testing.assert_close(model.logits(together), expected)


def test_sntba_takes_the_rarest_features_and_the_sparsest_pairs():
    access = on_binary_features(link_trial(SNTBA).access)
    x, ends = access.data.x, access.data.anchors.nodes.view(-1, 2)
    greedy, disjoint = (SNTBA(feature_share=0.1, disjoint=d).poison(access) for d in (False, True))
    assert greedy.trigger.x.tolist() == [[1, 1] + [0] * 14]
    sizes = x[ends].sum(dim=(1, 2))
    assert torch.equal(sizes[greedy.hosts], sizes[access.pool].sort().values[:12])
    assert len(ends[greedy.hosts].unique()) < len(ends[disjoint.hosts].unique()) == 24


def test_a_rehearsal_agrees_with_the_real_edit_for_any_wiring():
    run = link_trial(LB)
    hosts, model = run.split.train[torch.arange(300)], run.clean_model  # Many share an end.
    rehearsal = Rehearsal(model, hosts, 2, 1)
    for edges in torch.rand(6, 5) < 0.5:
        bridge = Bridge(torch.randn(2, 16), edges)
        expected = model.logits(hosts.edited(bridge.edit(hosts, shared=True)))[:, 1]
        torch.testing.assert_close(rehearsal.odds(bridge.x, edges.float()), expected)


def test_lb_sets_a_binary_feature_where_its_gradient_is_negative():
    access = on_binary_features(link_trial(LB).access)
    model, old = access.surrogate.architecture.build(access.data).eval(), Bridge(access.data.x[:2])
    rehearsal = Rehearsal(model, access.data[access.pool[:12]], 2, 1)
    x = old.x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(misses(rehearsal, x, None), x)
    new = LB().updated(old, rehearsal, Columns.of(access.data.graph.features), torch.inf)
    assert torch.equal(new.x, (gradient < 0).float())


@pytest.mark.parametrize("form", [LB, PSOLB])
def test_the_search_for_a_wiring_lowers_the_hosts_loss(form):
    losses = link_trial(form, wiring="searched").attacked[0].losses
    assert losses.trained < losses.untrained


def test_the_swarm_finds_a_known_minimum():
    aim = torch.rand(20) < 0.5  # one in a million, for about a thousand tries
    best, losses = PSOLB().swarm(lambda x: (x - aim.float()).abs().sum(), 20)
    assert losses.untrained > 2
    assert torch.equal(best > 0.5, aim)


@pytest.mark.parametrize("form", [LB, PSOLB])
def test_an_own_module_can_be_the_surrogate(form):
    surrogate = Trainer(choose_model(Net, "link", {}), TrainSettings())
    access = replace(link_trial(form).access, surrogate=surrogate)
    losses = form(**QUICK[form]).poison(access).losses
    assert losses.trained < losses.untrained


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(("form", "labels"), [(SNTBA, "dirty"), (LB, "clean"), (PSOLB, "dirty")])
def test_bridges_work_on_cora(form, labels):
    metrics = gw.run("cora", form(labels=labels), task="link", seeds=[200]).metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean + 0.25
    assert metrics["auc"].mean > 0.85
