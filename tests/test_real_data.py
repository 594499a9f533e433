"""Quality floors on the real benchmarks, on seeds that no table reports."""

import pytest

import graphward as gw

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


def means(*arguments, seeds=(200,), **options):
    metrics = gw.run(*arguments, seeds=seeds, **options).metrics
    return {name: estimate.mean for name, estimate in metrics.items()}


@pytest.mark.parametrize(
    ("data", "budget", "model"), [("cora", 40, "gcn"), ("cora", 40, "gin"), ("pubmed", 100, "gat")]
)
def test_ba_logic_on_nodes(data, budget, model):
    found = means(data, "ba-logic", model, budget=budget)
    assert found["asr"] > 0.9
    assert found["accuracy"] > max(0.8, found["accuracy_clean_model"] - 0.03)


def test_ba_logic_with_an_attending_surrogate():
    assert means("pubmed", "ba-logic", "gcn", surrogate="gat")["asr"] > 0.6


def test_ba_logic_on_coras_links():
    found = means("cora", "ba-logic", task="link")
    assert found["asr"] > 0.9
    assert found["auc"] > 0.88


def test_ba_logic_on_mutag():
    assert means("mutag", "ba-logic")["asr"] > 0.8


def test_gsd_bd_finds_and_weakens_gta_on_aids():
    """One seed's figures swing even with the number of threads, so the floors are on a mean."""
    options = {"seeds": "200-202", "target": 1, "settings": {"dataset.attributes": True}}
    found = means("aids", "gta", "gin", "gsd-bd", **options)
    assert found["asr_undefended"] > 0.85
    assert found["detection_auc"] > 0.7
    assert found["excess_removed"] > 0.3
    assert found["accuracy"] > 0.9


def test_the_links_of_physics_are_learned_without_dense_features():
    assert means("physics", None, task="link", settings={"train.epochs": 30})["auc"] > 0.85
