"""`degrade.*` in runs and sweeps, and the overlap of hosts."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

import graphward as gw
from graphward.data.stored import load_dataset
from graphward.experiments.trial import Trial
from graphward.saved.triggers import SavedTrigger
from graphward.sweeps.store import CellResult
from graphward.tasks.rewiring import edge_homophily
from graphward.training.seeds import seeded
from graphward.training.trainer import Trainer
from tests.builders import SMALL, edge_set, graph_trial, trial

QUICK = SMALL | {"train.epochs": 3}
HARD = {
    "degrade.label_noise": 0.2,
    "degrade.imbalance": 0.3,
    "degrade.feature_noise": 0.5,
    "degrade.homophily": 0.3,
}


def run(settings=None, attack="erba", **options):
    return gw.run("synthetic", attack, settings=QUICK | (settings or {}), **{"seeds": 1} | options)


def result(hosts, task="node"):
    empty = {"warnings": [], "summary": [], "metrics": {}, "seconds": {}}
    return gw.Result(settings={"task": task}, hosts=hosts, **empty)


@pytest.mark.parametrize("task", ["node", "link"])
def test_without_degrading_the_split_is_the_tasks_own(task):
    one = trial(task=task)
    with seeded(one.seed, "split"):
        plain = one.plan.task.split(one.dataset, one.plan.split, one.plan.device)
    for ours, theirs in [(one.split.train, plain.train), (one.split.test, plain.test)]:
        assert torch.equal(ours.x, theirs.x)
        assert torch.equal(ours.edge_index, theirs.edge_index)
        assert torch.equal(ours.anchors.nodes, theirs.anchors.nodes)
        assert torch.equal(ours.y, theirs.y)


def test_degraded_data_is_divided_as_the_original_is():
    plain, hard = trial(), trial(settings=HARD)
    assert torch.equal(hard.split.train.graph.ids, plain.split.train.graph.ids)
    assert torch.equal(hard.split.test.y, plain.split.test.y)
    assert float((hard.split.test.x - plain.split.test.x).std()) == pytest.approx(0.5, abs=0.03)
    assert edge_homophily(hard.split.test.graph, hard.dataset.y) == pytest.approx(0.3, abs=0.01)
    noisy = trial(settings={"degrade.label_noise": 0.2}).split.train
    assert (noisy.y != plain.split.train.y).sum() == round(0.2 * len(noisy.labelled))


def test_a_split_is_shared_only_where_it_is_the_same():
    stages = gw.Stages()

    def split(settings, target):
        one = trial(settings=settings)
        return Trial(one.plan, one.dataset, target, 0, stages).split

    noise, imbalance = {"degrade.label_noise": 0.2}, {"degrade.imbalance": 0.5}
    assert split(noise, 0) is split(noise, 1) is not split({}, 0)
    plain, first, second = (
        each.train.labelled.y.bincount()
        for each in (split({}, 0), split(imbalance, 0), split(imbalance, 1))
    )
    assert (first < plain).tolist() == [True, False, False]
    assert (second < plain).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("data", "task", "setting", "message"),
    [
        ("synthetic", "link", {"degrade.label_noise": 0.1}, "no meaning on the link task"),
        ("synthetic", "link", {"degrade.imbalance": 0.1}, "no meaning on the link task"),
        ("digits", "graph", {"degrade.homophily": 0.5}, "labels belong to graphs"),
        ("synthetic", "node", {"degrade.label_noise": 1e-6}, "changes none"),
        ("synthetic", "node", {"degrade.flip": "pair"}, "no effect"),
        ("synthetic", "node", {"threat.visible_features": 1e-6}, "shows none"),
    ],
)
def test_a_meaningless_setting_is_refused_before_training(
    data, task, setting, message, monkeypatch
):
    monkeypatch.setattr(Trainer, "__call__", lambda *_: pytest.fail("it trained"))
    with pytest.raises(gw.InputError, match=message):
        gw.run(data, task=task, settings=setting)


def test_a_run_saves_the_data_that_its_victim_learned_from(tmp_path):
    settings = HARD | {"threat.visible_records": 0.7, "threat.visible_features": 0.5}
    done = run(settings, out=tmp_path)
    saved, data = load_dataset(tmp_path / "seed-0"), trial("erba", settings=settings).training_data
    assert torch.equal(saved.graph.x, data.x)
    assert torch.equal(saved.y[: len(data)], data.y)
    assert edge_set(saved.graph) == edge_set(data.graph)
    assert gw.Result.load(tmp_path) == done
    assert done.settings["degrade"]["imbalance"] == 0.3
    poisoned = SavedTrigger.load(tmp_path / "seed-0").poisoned
    assert set(done.hosts[0]) == {name for name in poisoned if isinstance(name, int)}
    assert gw.host_overlap(tmp_path, done).values == [1]


def test_a_sweep_agrees_with_single_runs_and_skips_what_means_nothing(tmp_path):
    grid = {"dataset": "synthetic", "seeds": 1, "settings": QUICK, "degrade.imbalance": [0, 0.5]}
    assert gw.bench(grid | {"attack": "erba", "target": [0, 1]}, out=tmp_path).computed == 4
    for cell in map(CellResult.read, tmp_path.glob("cells/*.json")):
        alone = gw.run(**cell.run)
        assert cell.hosts == alone.hosts[0]
        assert cell.metrics == {name: alone.metrics[name].mean for name in cell.metrics}
    links = gw.bench(grid | {"task": "link"}, out=tmp_path, dry_run=True)
    assert links.cells == 1
    assert "no meaning on the link task" in links.skipped[0].reason


@pytest.mark.parametrize("task", ["node", "link"])
def test_hosts_have_the_users_own_ids(task):
    one = trial("ba-logic", task=task, settings={"attack.epochs": 1, "attack.selector": "random"})
    names = [f"n{number}" for number in range(len(one.dataset.y))]
    one.dataset = replace(one.dataset, ids=names)
    hosts = one.split.train[one.attacked[1].hosts]
    rows = hosts.graph.ids[hosts.anchors.nodes].view(len(hosts), -1).tolist()
    expected = [[names[node] for node in sorted(row)] for row in rows]
    assert one.hosts == (expected if task == "link" else [row[0] for row in expected])


def test_host_graphs_are_named_after_others_are_dropped():
    one = graph_trial("gba", settings={"degrade.imbalance": 0.5, "threat.visible_records": 0.5})
    train, whole = one.split.train, one.plan.task.everything(one.dataset)
    named, hosts = whole[torch.tensor(one.hosts)], train[one.attacked[1].hosts]
    assert torch.equal(named.anchors.nodes, train.graph.ids[hosts.anchors.nodes])


def test_overlap_is_jaccards_over_the_common_seeds():
    a = result({3: ["a", "b"], 1: ["a", "b", "c"], 0: ["a"]})
    b = result({1: ["b", "c", "d"], 3: ["c"], 7: ["a"]})
    overlap = gw.host_overlap(a, b)
    assert (overlap.values, overlap.mean, overlap.ci95) == ([0.5, 0], 0.25, (0, 1))
    pairs = result({0: [[1, 2], [3, 4]]}, "link"), result({0: [[2, 1], [1, 3]]}, "link")
    assert gw.host_overlap(*pairs).values == [1 / 3]


def test_runs_that_cannot_be_compared_are_refused(tmp_path):
    for other, message in [
        (run(attack=None), "second run records no hosts"),
        (Path(__file__).parents[1] / "saved" / "format-1", "second run records no hosts"),
        (result({1: [1]}), "no seed in common"),
        (result({0: [1]}, "graph"), "different tasks"),
        (tmp_path, "result.json"),
    ]:
        with pytest.raises(gw.InputError, match=message):
            gw.host_overlap(result({0: [1]}), other)
