import pytest
import torch.nn.functional as F

from graphward.defenses.prune import SimilarityGuard
from tests.builders import edge_set, random_nodes, trial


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
