import pytest
import torch
import torch.nn.functional as F

import graphward as gw
from graphward.defenses.prune import PruneLD, SimilarityGuard
from tests.builders import edge_set, graph_trial, random_nodes, trial
from tests.defenses.cases import case_of


def test_the_guard_deletes_exactly_the_unlike_edges():
    data = random_nodes()
    alike = F.cosine_similarity(*data.x[data.edge_index]) > 0.1
    assert edge_set(SimilarityGuard(0.1)(data).graph) == edge_set(data.graph.keeping(alike))


def test_by_default_a_tenth_of_the_training_edges_go():
    run = trial(defense="prune")
    kept = len(run.defended[0].data.graph.edges) / len(run.split.train.graph.edges)
    assert kept == pytest.approx(0.9, abs=0.005)


def test_it_stops_a_trigger_that_ignores_similarity():
    settings = {"attack.similarity_weight": 0, "attack.epochs": 100}
    values = trial("ba-logic", defense="prune", data="digits", settings=settings).values
    assert values["excess_removed"] > 0.8
    assert values["rtc"] < 0.9
    assert abs(values["cad"]) < 0.03


def test_among_tied_edges_a_tenth_go_in_both_directions():
    run = graph_trial(defense="prune")
    cleaned = run.defended[0].data.graph
    assert len(cleaned.edges) / len(run.split.train.graph.edges) == pytest.approx(0.9, abs=0.02)
    assert edge_set(cleaned) == {(b, a) for a, b in edge_set(cleaned)}


def test_prune_ld_discards_exactly_the_graphs_that_lost_an_edge():
    cleaned = graph_trial(defense="prune-ld").defended[0]
    whole_path = cleaned.data.pair_records.bincount() == cleaned.data.anchors.sizes - 1
    assert torch.equal(cleaned.data.y >= 0, whole_path)
    assert torch.equal(cleaned.suspects, (~whole_path).nonzero().flatten())


def test_prune_ld_says_when_nothing_is_left():
    with pytest.raises(gw.InputError, match="no labelled samples"):
        _ = graph_trial(defense="prune-ld", settings={"defense.threshold": 1}).defended


def test_prune_ld_discards_the_labels_at_both_ends_of_each_deleted_edge():
    data = random_nodes(nodes=60, edges=40, density=1.0)
    defended = PruneLD(threshold=-0.1).defend(case_of(data))
    unlike = F.cosine_similarity(*data.x[data.edge_index]) <= -0.1
    ends = data.edge_index[:, unlike].unique()
    assert 10 < len(ends) < 50
    assert torch.equal(defended.data.y, data.y.index_fill(0, ends, -1))
    assert torch.equal(defended.suspects, ends)
    for pruned in (defended.data, defended.guard(data)):
        assert edge_set(pruned.graph) == edge_set(data.graph.keeping(~unlike))
