import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

import graphward as gw
from graphward.defenses.rigbd import RIGBD, LooplessGCN, accused, thinned, unlearning_loss
from graphward.models.fastgcn import FastGCN
from graphward.models.gcn import GCN
from graphward.models.saint import SAINTWalk
from graphward.scores.divergence import divergence
from graphward.tasks import TASKS
from graphward.triggers.trigger import FixedTrigger
from tests.builders import random_nodes
from tests.defenses.cases import case_of, nodes_of


def test_the_detector_is_a_gcn_without_self_loops():
    data = random_nodes()
    graph = thinned(data.graph, 0.5, restore=False)
    model, conv = LooplessGCN(layers=1).build(data), GCNConv(12, 3, add_self_loops=False)
    conv.lin.weight.data = model.first.weight.data.T
    expected = conv(data.x, graph.edge_index)
    torch.testing.assert_close(model.logits(data.on(graph)), expected)


def test_dropping_edges_leaves_no_node_without_any():
    graph = random_nodes(nodes=300, edges=1500).graph
    bare, restored = (thinned(graph, 0.9, restore) for restore in (False, True))
    assert len(bare.edges) / len(graph.edges) == pytest.approx(0.1, abs=0.02)
    assert (bare.degree == 0).sum() > 50
    assert torch.equal(restored.degree > 0, graph.degree > 0)


def test_the_divergence_is_from_the_first_prediction():
    first, second = torch.randn(2, 5, 3).log_softmax(dim=2)
    expected = F.kl_div(second, first, reduction="none", log_target=True).sum(dim=1)
    torch.testing.assert_close(divergence(first + 1, second), expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([2, 2, 0, 2, 1, 0, 2], [0, 1, 2, 3]),
        ([1, 0, 0, 1], [0]),
        ([1, 0, 1, 2], [0, 2]),
        ([1], [0]),
    ],
)
def test_the_suspects_end_where_two_in_a_row_have_another_label(labels, expected):
    assert accused(torch.tensor(labels)).nonzero().flatten().tolist() == expected


def test_the_suspects_leave_the_cross_entropy_for_the_penalty():
    batch = random_nodes()[torch.arange(10, 20)]
    model = GCN().build(batch).eval()
    each = F.cross_entropy(model.logits(batch), batch.y, reduction="none")
    loss = unlearning_loss(torch.tensor([10, 11, 25]), model, batch)
    torch.testing.assert_close(loss, each[2:].mean() + (-each[:2]).exp().mean())


@pytest.mark.parametrize("victim", [FastGCN(batch_size=6, draws=10_000), SAINTWalk(share=1)])
def test_a_sampled_victim_estimates_that_loss_from_its_own_draws(victim):
    batch, suspects = random_nodes(), torch.arange(6)
    model = victim.changed(dropout=0).build(batch)
    drawn = torch.stack([unlearning_loss(suspects, model, batch) for _ in range(200)]).detach()
    whole = unlearning_loss(suspects, model.eval(), batch).item()
    assert drawn.std() > 0.02
    assert drawn.mean().item() == pytest.approx(whole, rel=0.05)


@pytest.mark.parametrize("joined", [False, True])
def test_the_detector_sees_a_trigger_only_behind_its_first_node(joined):
    data = random_nodes()
    model, host = LooplessGCN().build(data), data[torch.tensor([3])]
    triggers = (FixedTrigger(torch.randn(3, 12), torch.full((3,), joined)) for _ in range(2))
    one, other = (model.logits(host.edited(trigger.edit(host))) for trigger in triggers)
    assert torch.equal(one, other) != joined


@pytest.mark.parametrize("target", [0, 1, 2])
def test_it_names_the_relabelled_hosts_and_unlearns_their_trigger(target):
    y = torch.arange(150) % 3
    rings = [(node, (node + step) % 150) for node in range(150) for step in (3, 6)]
    clean = nodes_of(torch.eye(4)[y], rings, y)
    trigger = FixedTrigger(5 * torch.eye(4)[[3, 3, 3]], torch.ones(3, dtype=torch.bool))
    others = (y != target).nonzero().squeeze(1)
    hosts, probes = others[::11], clean[others[5::11]]
    poisoned = clean.edited(trigger.edit(clean[hosts]), hosts)
    poisoned = poisoned.relabelled(hosts, torch.full_like(hosts, target))
    case = case_of(TASKS["node"].select(poisoned, torch.arange(poisoned.records)), GCN(), 100)
    defended = RIGBD(detector_epochs=100, epochs=100).defend(case)
    triggered = probes.edited(trigger.edit(probes))
    assert (case.victim.predict(triggered) == target).all()
    assert torch.isin(hosts, defended.suspects).all()
    assert (defended.model.predict(triggered) != target).all()
    assert torch.equal(defended.model.predict(clean), y)


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
def test_it_lowers_the_mean_success_of_dirty_label_ugba_on_cora_without_knowing_the_target():
    """As in RIGBD's own scripts: 40 hosts, and triggers of any length.

    Every seed counts, also one whose triggers it cannot see: docs/results-node.md has the misses.
    """
    settings = {"threat.budget": 40, "threat.max_norm": "inf"}
    metrics = gw.run("cora", "ugba", "gcn", "rigbd", seeds="200-202", settings=settings).metrics
    mean = {name: estimate.mean for name, estimate in metrics.items()}
    assert mean["asr"] < mean["asr_undefended"] - 0.25
    assert mean["cad"] < 0.03
    assert mean["target_recall"] > mean["target_recall_clean_model"] - 0.05
