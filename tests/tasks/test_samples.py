import pytest
import torch

from graphward.defenses.defense import Guarded
from graphward.defenses.prune import SimilarityGuard
from graphward.models import MODELS
from graphward.tasks import samples as samples_module
from graphward.triggers.trigger import FixedTrigger
from tests.builders import edge_set, random_nodes


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("layers", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_isolated_samples_are_triggered_as_if_alone(name, layers, guarded):
    data = random_nodes(nodes=40, edges=55, density=1.0)
    model = MODELS[name](layers=layers, hidden=8).build(data)
    model = Guarded(model, SimilarityGuard(-0.2)) if guarded else model
    trigger = FixedTrigger(3 * torch.randn(3, 12), torch.tensor([True, False, True]))
    alone = [data[torch.tensor([node])] for node in range(40)]
    expected = torch.cat([model.logits(one.edited(trigger.edit(one))) for one in alone])
    together = data.isolated(model.depth)
    logits = model.logits(together.edited(trigger.edit(together)))
    torch.testing.assert_close(logits, expected, atol=1e-5, rtol=1e-4)


def test_isolation_shares_the_far_part_of_a_dense_neighbourhood():
    data = random_nodes(nodes=200, edges=2000)
    assert data.isolated(2).graph.nodes < data.copies(2).graph.nodes / 5


def test_copies_are_disjoint_and_keep_the_true_degrees():
    data = random_nodes()
    for fanout in (None, 2):
        copies = data.copies(2, fanout)
        source, target = copies.owner[copies.edge_index]
        assert torch.equal(source, target)
        torch.testing.assert_close(copies.graph.degree, data.graph.degree[copies.graph.ids])
    assert copies.edge_index[1].bincount().max() == 2


def test_sampled_neighbours_give_the_true_sum_on_average():
    data = random_nodes(edges=150, density=1.0)
    many = data[torch.arange(30).repeat(2000)].copies(1, fanout=3)
    sums = many.graph.blocks(1, many.anchors.nodes)[0].summed @ many.x
    exact = data.graph.blocks(1)[0].summed @ data.x
    assert (sums.view(2000, 30, -1).mean(dim=0) - exact).abs().max() < 0.6


def test_chunks_cover_the_samples_in_order(monkeypatch):
    monkeypatch.setattr(samples_module, "CHUNK_SIZE", 100)
    data = random_nodes()
    chunks = list(data.chunks(2))
    assert len(chunks) > 3
    assert torch.equal(torch.cat([chunk.anchors.nodes for chunk in chunks]), data.anchors.nodes)


def test_without_deletes_nodes_and_their_edges():
    data = random_nodes()
    rest = data.without(torch.tensor([0, 5]))
    kept = [node for node in range(30) if node not in (0, 5)]
    assert torch.equal(rest.x, data.x[kept])
    assert torch.equal(rest.y, data.y[kept])
    assert {(kept[u], kept[v]) for u, v in edge_set(rest.graph)} == {
        edge for edge in edge_set(data.graph) if not {0, 5} & set(edge)
    }
