"""Degree pruning and outlier detection."""

import torch

from graphward.defenses.degree_prune import DegreePrune
from graphward.defenses.od import OD
from tests.builders import edge_set, random_nodes, trial
from tests.defenses.cases import case_of, nodes_of


def lost_pairs(data, defense):
    lost = edge_set(data.graph) - edge_set(defense.defend(case_of(data)).data.graph)
    assert lost == {(b, a) for a, b in lost}
    return {(a, b) for a, b in lost if a < b}


def test_hubs_lose_the_edges_to_their_least_similar_neighbours():
    angles = torch.tensor([0, 0.1, 0.9, 0.5, 0.3, 1.5, 1.4, 0.2])
    edges = [(0, 1), (0, 2), (0, 3), (0, 4), (4, 5), (5, 6), (5, 7)]
    data = nodes_of(torch.stack([angles.cos(), angles.sin()], dim=1), edges)
    assert lost_pairs(data, DegreePrune(share=1 / 8, edges=2)) == {(0, 2), (0, 3)}
    assert lost_pairs(data, DegreePrune(share=2 / 8)) == {(0, 2), (5, 7)}
    drawn = [lost_pairs(data, DegreePrune(share=1 / 8, choice="random")) for _ in range(20)]
    assert set.union(*drawn) == set(edges[:4])


def test_degree_pruning_reports_the_triggers_remaining_connectivity():
    assert 0 < trial("erba", defense=DegreePrune(share=0.3, edges=2)).values["rtc"] < 1


def test_od_cuts_off_the_outliers_and_then_judges_inputs_by_the_stored_threshold():
    plain = random_nodes(nodes=100, edges=300, density=1.0)
    edges = plain.edge_index.T.tolist()

    def with_outliers(count):
        x = plain.x.clone()
        x[:count] = 30 * torch.randn(count, 12)
        return nodes_of(x, edges)

    def among_the_rest(count):
        return {edge for edge in edge_set(plain.graph) if min(edge) >= count}

    defended = OD(epochs=20).defend(case_of(with_outliers(3)))
    assert torch.equal(defended.suspects, torch.arange(100) < 3)
    assert edge_set(defended.data.graph) == among_the_rest(3)
    assert edge_set(defended.guard(with_outliers(20)).graph) == among_the_rest(20)
