import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

import graphward as gw
from graphward.defenses.rigbd import LooplessGCN, accused, thinned, unlearning_loss
from graphward.models.gcn import GCN
from graphward.scores.divergence import divergence
from tests.builders import random_nodes, trial


def test_the_detector_is_a_gcn_without_self_loops():
    data = random_nodes()
    graph = thinned(data.graph, 0.5)
    model, conv = LooplessGCN(layers=1).build(data), GCNConv(12, 3, add_self_loops=False)
    conv.lin.weight.data = model.first.weight.data.T
    expected = conv(data.x, graph.edge_index[:, graph.weight > 0])
    torch.testing.assert_close(model.logits(data.on(graph)), expected)


def test_dropping_edges_leaves_no_node_without_any():
    graph = random_nodes(nodes=300, edges=1500).graph
    assert thinned(graph, 0.3).weight.mean() == pytest.approx(0.7, abs=0.04)
    assert torch.equal(thinned(graph, 0.9).degree > 0, graph.degree > 0)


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


class Flip(gw.Attack):
    clean_label = False

    def poison(self, access):
        hosts = access.pool[: access.budget]
        row = F.normalize(torch.randn(16), dim=0) * access.max_norm
        trigger = gw.FixedTrigger(row.repeat(3, 1), torch.ones(3, dtype=torch.bool))
        return gw.Poisoning(hosts, trigger, labels=torch.full_like(hosts, access.target))


def test_it_removes_a_dirty_label_backdoor():
    settings = {"threat.budget": 15, "defense.detector_epochs": 200, "defense.epochs": 100}
    values = trial(Flip(), defense="rigbd", settings=settings | {"train.epochs": 100}).values
    assert values["asr_undefended"] > 0.6
    assert values["excess_removed"] > 0.9
    assert values["detection_precision"] > 0.8
    assert values["cad"] < 0.05
