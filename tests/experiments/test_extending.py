"""Users' own defenses and models go through the same harness."""

import pytest

import graphward as gw
from benchmarks.plain_pyg import NodeModel
from graphward.models.gat import GAT
from tests.builders import SMALL

QUICK = SMALL | {"attack.epochs": 60, "attack.relay": "never"}


class DropLongRows(gw.Defense):
    limit: float = 2.0

    def defend(self, case):
        scores = case.data.x.norm(dim=1)
        suspects = scores > self.limit * scores.median()
        cleaned = case.data.without(suspects)
        return gw.Defended(case.train(cleaned), scores=scores, suspects=suspects, data=cleaned)


class Attention(gw.Defense):
    """A defense that is a model."""

    def refusal(self, victim):
        return "it has attention already." if victim.name == "gat" else None

    def defend(self, case):
        return gw.Defended(type(case.train)(GAT(), case.train.settings)(case.data))


class PyGModel(gw.Model):
    depth = 3  # two layers, and the degrees of the nodes that they read

    def __init__(self, data):
        super().__init__()
        self.module = NodeModel("gcn", data.x.shape[1], data.classes)

    def classify(self, z, samples):
        return self.module(z, samples.edge_index)[samples.anchors.nodes]


class Plain(gw.Architecture):
    def build(self, data):
        return PyGModel(data)


def test_a_users_defense_is_scored_against_the_truth():
    metrics = gw.run("synthetic", defense=DropLongRows(), seeds=1, settings=QUICK).metrics
    found = {name: metrics[name].mean for name in ("detection_auc", "detection_f1", "rtc")}
    assert found == {"detection_auc": 1, "detection_f1": 1, "rtc": 0}


def test_a_users_settings_can_be_overridden():
    settings = QUICK | {"defense.limit": "9"}
    result = gw.run("synthetic", defense=DropLongRows(limit=1.5), seeds=1, settings=settings)
    assert result.settings["defense"] == {"name": "DropLongRows", "limit": 9}
    assert (result.metrics["detection_recall"].mean, result.metrics["rtc"].mean) == (0, 1)


def test_a_defense_may_replace_the_model_and_refuse_a_victim():
    metrics = gw.run("synthetic", None, defense=Attention(), seeds=1, settings=SMALL).metrics
    assert 0.6 < metrics["accuracy"].mean != metrics["accuracy_undefended"].mean
    with pytest.raises(gw.InputError, match="attention already"):
        gw.run("synthetic", model="gat", defense=Attention())


def test_a_users_pyg_module_can_be_victim_and_surrogate():
    settings = QUICK | {"attack.fanout": 3}
    metrics = gw.run(
        "synthetic", model=Plain(), surrogate=Plain(), seeds=1, settings=settings
    ).metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean + 0.25
    assert metrics["irt"].mean > 0
