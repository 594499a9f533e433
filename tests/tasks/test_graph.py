import pytest
import torch

from graphward.evaluation.triggering import trigger_edits, triggered
from graphward.models import MODELS
from graphward.triggers.trigger import FixedTrigger
from tests.builders import edge_set, graph_trial, loaded, random_graphs, trial

TRIANGLE_AND_TAIL = torch.tensor([True, True, True, True, False, False])


def test_the_split_is_60_5_35_and_no_part_holds_another_parts_nodes():
    split = trial(data="digits", task="graph").split
    parts = split.train, split.trusted, split.test
    assert [len(part) for part in parts] == [1078, 90, 629]
    ids = torch.cat([part.graph.ids for part in parts])
    assert torch.equal(ids.sort().values, loaded("digits", "graph").graph.ids)


def test_validation_comes_out_of_training():
    split = trial(data="digits", task="graph", settings={"split.validation": 0.1}).split
    assert [len(split.train), len(split.validation), len(split.test)] == [898, 180, 629]


def test_default_budget_and_trigger_size():
    assert (lambda a: (a.budget, a.trigger_size))(
        trial("gba", data="digits", task="graph").access
    ) == (54, 4)
    large = random_graphs([40] * 4)
    assert large.task.default_trigger_size(large) == 6


def test_every_epoch_holds_each_labelled_graph_once():
    data = random_graphs([3] * 11)
    data = data.relabelled(torch.tensor([4]), torch.tensor([-1]))
    epochs = data.task.epochs(data, 4)
    for _ in range(6):
        batches = list(next(epochs))
        assert sorted(map(len, batches)) == [3, 3, 4]
        graphs = torch.cat([batch.graph.ids[batch.anchors.first] // 3 for batch in batches])
        assert sorted(graphs.tolist()) == [0, 1, 2, 3, 5, 6, 7, 8, 9, 10]


def test_a_trigger_replaces_the_edges_among_its_nodes_and_pads_small_graphs():
    data = random_graphs()
    edit = FixedTrigger(None, TRIANGLE_AND_TAIL).edit(data)
    after = data.edited(edit)
    assert after.anchors.sizes.tolist() == [5, 4, 9, 4, 7, 6]
    assert torch.equal(after.x[: data.graph.nodes], data.x)
    assert torch.equal(after.task.record_of(after)[edit.members], torch.arange(6).expand(4, -1).T)
    inside = {(a, b) for nodes in edit.members.tolist() for a in nodes for b in nodes}
    assert edge_set(after.graph) - inside == edge_set(data.graph) - inside
    for a, b, c, d in edit.members.tolist():
        among = {e for e in edge_set(after.graph) if set(e) <= {a, b, c, d}}
        assert set(map(frozenset, among)) == set(map(frozenset, [(a, b), (a, c), (a, d), (b, c)]))


@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_a_triggered_graphs_logits_do_not_depend_on_its_batch(name):
    data, trigger = random_graphs(), FixedTrigger(None, TRIANGLE_AND_TAIL)
    model, access = MODELS[name](batch_norm=True).build(data), graph_trial().access

    def logits(graphs):
        (chunk,) = triggered(graphs, trigger_edits(graphs, trigger, access, 2), 2)
        return model.logits(chunk)

    one_by_one = [logits(data[number]) for number in torch.arange(len(data))[:, None]]
    torch.testing.assert_close(logits(data), torch.cat(one_by_one))
    torch.testing.assert_close(logits(data), model.logits(data.edited(trigger.edit(data))))


def test_ten_classes_of_pixel_graphs_are_learned():
    settings = {"train.epochs": 8, "model.hidden": 32, "model.layers": 2}
    assert trial(data="digits", task="graph", settings=settings).values["accuracy"] > 0.75
