"""Quality floors on the real benchmarks, on a seed that no table reports."""

import pytest

import graphward as gw

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


def means(*arguments, **options):
    metrics = gw.run(*arguments, seeds=[200], **options).metrics
    return {name: estimate.mean for name, estimate in metrics.items()}


@pytest.mark.parametrize(
    ("data", "budget", "model"), [("cora", 40, "gcn"), ("cora", 40, "gin"), ("pubmed", 100, "gat")]
)
def test_ba_logic_on_nodes(data, budget, model):
    found = means(data, "ba-logic", model, budget=budget)
    assert found["asr"] > 0.9
    assert found["accuracy"] > max(0.8, found["accuracy_clean_model"] - 0.03)


def test_ba_logic_on_coras_links():
    found = means("cora", "ba-logic", task="link")
    assert found["asr"] > 0.9
    assert found["auc"] > 0.88


def test_ba_logic_on_mutag():
    assert means("mutag", "ba-logic")["asr"] > 0.8


def test_gsd_bd_removes_most_of_gta_from_aids():
    found = means("aids", "gta", "gin", "gsd-bd", target=1, settings={"dataset.attributes": True})
    assert found["asr_undefended"] > 0.85
    assert found["detection_auc"] > 0.9
    assert found["excess_removed"] > 0.6
    assert found["accuracy"] > 0.93


def test_the_links_of_physics_are_learned_without_dense_features():
    assert means("physics", None, task="link", settings={"train.epochs": 30})["auc"] > 0.85
