import pytest
import scipy.stats
import torch
from torch import nn
from torch_geometric.nn import GINConv, global_add_pool

import graphward as gw
from graphward.defenses.gsd_bd import GSDBD, Distillation, supervisory_layer
from graphward.scores.margins import Probes, margins, shared_head
from tests.builders import graph_trial, random_graphs


class Given(gw.Predictor):
    """Its samples are its margins."""

    def forward(self, samples):
        return torch.stack([samples, torch.zeros_like(samples)], dim=1)


class Module(gw.Model):
    """A user's own, in PyG's layers."""

    depth = 2

    def __init__(self, data):
        super().__init__()
        widths = data.x.shape[1], 16
        self.convs = nn.ModuleList(GINConv(nn.Linear(width, 16)) for width in widths)
        self.head = nn.Linear(16, data.classes)

    def classify(self, z, samples):
        for conv in self.convs:
            z = conv(z, samples.edge_index).relu_()
        return self.head(global_add_pool(z[samples.anchors.nodes], samples.anchors.owner))


class Own(gw.Architecture):
    def build(self, data):
        return Module(data)


def test_a_margin_is_the_lead_over_the_best_other_class():
    logits = torch.tensor([[3.0, 1, 2.5], [0, 4, -1]])
    assert margins(logits).tolist() == [0.5, 4]
    assert margins(logits, torch.tensor([1, 2])).tolist() == [-2, -5]


@pytest.mark.parametrize("draws", [1, 50])
def test_p_values_agree_with_scipys_gamma_fit(draws):
    clean, new = torch.distributions.Gamma(3.0, 0.5).sample([400]), torch.tensor([0.5, 6, 14, 25])
    null = scipy.stats.gamma(*scipy.stats.gamma.fit(clean, floc=0))
    screen = gw.MarginFilter.fit(Given(), clean, draws=draws)
    assert screen.p_values(new).tolist() == pytest.approx(1 - null.cdf(new) ** draws, rel=0.05)
    assert screen(new).tolist() == [False, False, draws == 1, True]


def test_the_filter_names_about_its_significance_of_clean_margins():
    clean, more = torch.distributions.Gamma(2.0, 1.0).sample([2, 5000])
    assert gw.MarginFilter.fit(Given(), clean)(more).float().mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(
    ("rule", "layer"), [("first", 0), ("shallow", 2), ("rise", 1), ("largest", 3)]
)
def test_the_supervisory_layer(rule, layer):
    assert supervisory_layer(torch.tensor([2.0, 1, 8, 9]), rule) == layer


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ({}, (1 + 9 + 9 + 1) / 2),  # gaps to the first layer: 1, 3 and 3, 1
        ({"teacher": "live"}, (1 + 9 + 4 + 4) / 2),
        ({"teacher": "live", "square": "sum"}, (16 + 0) / 2),
        ({"supervisor": "shallow"}, (4 + 4) / 2),
    ],
)
def test_equation_10_by_hand(reading, expected):
    class Positive(Given):
        def predict(self, samples):
            return torch.zeros(2).long()

    layers = torch.tensor([[1.0, 2], [2, 5], [4, 3]], requires_grad=True)
    distil = Distillation(GSDBD(**reading), lambda m, _: list(map(m, layers)), Positive(), [0, 1])
    loss = distil(Positive())
    assert loss.item() == expected
    assert not torch.autograd.grad(loss, layers)[0][0].any()


def test_the_shared_head_is_the_models_own_on_each_layer():
    data = random_graphs()
    model = Module(data)
    first = model.convs[0](data.x, data.edge_index).relu()
    expected = model.head(global_add_pool(first, data.anchors.owner))
    torch.testing.assert_close(shared_head(model, data), [expected, model(data)])


def test_probes_classify_new_graphs_from_shallow_layers():
    run = graph_trial()
    test = run.split.test
    layers = Probes.fit(run.victim, run.split.trusted)(run.victim, test)
    assert len(layers) == 3
    assert all((logits.argmax(dim=1) == test.y).float().mean() > 0.8 for logits in layers)


def test_probes_leave_out_a_class_without_examples():
    data = random_graphs([6] * 12, classes=4)
    model = Module(data)
    (logits, _) = Probes.fit(model, data.without(data.y == 1))(model, data)
    assert logits.abs().sum(dim=0).bool().tolist() == [True, False, True, True]


def test_the_filter_finds_a_strong_trigger_in_training_and_in_the_test():
    settings = {"attack.rounds": 4, "threat.max_norm": 1}
    values = graph_trial("gta", defense="gsd-bd", settings=settings).values
    assert values["detection_auc"] > 0.8
    assert values["screen_accuracy"] > 0.8


def test_distillation_does_what_fine_tuning_does_not():
    settings = {"attack.density": 1, "defense.epochs": 30}
    with_it, without = (
        graph_trial("gba", defense="gsd-bd", settings=settings | change).values
        for change in ({}, {"defense.weight": 0})
    )
    assert with_it["excess_removed"] > without["excess_removed"] + 0.3
    assert with_it["cad"] < 0.05


def test_the_literal_filter_names_nothing_and_leaves_the_model_alone():
    run = graph_trial("gba", defense="gsd-bd", settings={"defense.draws": "all"})
    assert not run.defended[0].suspects.any()
    assert run.values["asr"] == run.values["asr_undefended"]


def test_it_repairs_any_model_with_a_list_of_layers():
    settings = {"train.epochs": 3, "defense.epochs": 1, "defense.significance": 0.2}
    metrics = gw.run(
        "digits", None, Own(), "gsd-bd", task="graph", seeds=1, settings=settings
    ).metrics
    assert 0.1 < metrics["false_alarm_rate"].mean < 0.3
    assert metrics["accuracy"].mean != metrics["accuracy_undefended"].mean
