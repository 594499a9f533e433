from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from graphward.scores.uncertainty import uncertainty
from graphward.training.seeds import seeded
from graphward.triggers.generator import Generator
from graphward.triggers.learned import Shape
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.selection import select_hosts
from graphward.triggers.trigger import shortened
from tests.builders import trial


@pytest.fixture
def access():
    return trial("ba-logic").access


@pytest.fixture
def generator(access):
    generator = Generator(Shape.of(access, 8))
    for parameter in generator.parameters():
        parameter.data.normal_()
    return generator


def test_triggers_depend_on_the_host_and_obey_the_limit(access, generator):
    pattern = generator(access.data.task.host_rows(access.data))
    assert pattern.edges.unique().tolist() == [0, 1]
    assert len(pattern.edges.unique(dim=0)) > 1
    assert pattern.x.norm(dim=1).max().item() == pytest.approx(access.max_norm, rel=1e-4)


def test_triggers_that_are_planted_in_blocks_are_those_made_at_once(access, generator, monkeypatch):
    monkeypatch.setattr("graphward.triggers.generator.BLOCK", 7 * 3 * 16)
    hosts = access.data.task.host_rows(access.data)[:30]
    planted = generator.planted(hosts, torch.empty(90, 16))
    torch.testing.assert_close(planted, generator(hosts, poisoning=True))


def test_shortening_leaves_short_rows_alone():
    x = torch.tensor([[3.0, 4.0], [0.3, 0.4], [0.0, 0.0]])
    torch.testing.assert_close(shortened(x, 1), torch.tensor([[0.6, 0.8], [0.3, 0.4], [0.0, 0.0]]))
    assert torch.equal(shortened(x, torch.inf), x)


@pytest.mark.parametrize("model", ["gcn", "gat", "gin"])
def test_a_filled_scaffold_is_the_graph_that_the_edit_makes(generator, model):
    setup = trial("ba-logic", model)
    data, hosts = setup.access.data, setup.access.pool[:10]
    scaffold = Scaffold(data, hosts, 3)
    filled = setup.clean_model(scaffold.fill(generator(scaffold.host_rows)))
    edited = setup.clean_model(data.edited(generator.edit(data[hosts]), hosts).labelled)
    torch.testing.assert_close(filled, edited, atol=1e-4, rtol=1e-4)
    assert all(
        g.any() for g in torch.autograd.grad(filled.square().sum(), list(generator.parameters()))
    )


def test_the_scaffolds_cosines_are_those_of_the_edges_present(access, generator):
    hosts = access.pool[:10]
    scaffold, edit = Scaffold(access.data, hosts, 3), generator.edit(access.data[hosts])
    cosines, present = scaffold.edge_cosines(generator(scaffold.host_rows))
    expected = F.cosine_similarity(*edit.apply(access.data.graph).x[edit.added])
    torch.testing.assert_close(cosines[present == 1].sort().values, expected.sort().values)


def test_the_selector_takes_the_most_uncertain_of_the_pool(access):
    with seeded(0, "test"):
        hosts = select_hosts(replace(access, budget=5), "uncertainty")
    with seeded(0, "test"):
        scores = uncertainty(access.surrogate(access.data).logits(access.data), access.target)
    others = access.pool[~torch.isin(access.pool, hosts)]
    assert len(hosts) == 5
    assert scores[hosts].min() >= scores[others].max()


@pytest.mark.parametrize(
    ("relay", "copied"), [("never", [0, 0]), ("training", [0, 1]), ("always", [1, 1])]
)
def test_the_relay_is_a_copy_of_its_host(access, generator, relay, copied):
    generator.shape, hosts = (
        generator.shape.changed(relay=relay),
        access.data.task.host_rows(access.data),
    )
    patterns = [generator(hosts, poisoning).x for poisoning in (False, True)]
    assert [torch.equal(x[::3], hosts[:, 0]) for x in patterns] == copied
    assert torch.equal(patterns[0][1::3], patterns[1][1::3])
