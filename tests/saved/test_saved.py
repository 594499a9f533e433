"""What `run --out` keeps, and its use on new data."""

import csv
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

import graphward as gw
from graphward.data.sources import locate
from graphward.data.stored import save_dataset
from graphward.evaluation.triggering import isolated
from graphward.experiments.keeping import keep
from graphward.saved.triggers import SavedTrigger
from tests.builders import SMALL, graph_trial, trial
from tests.models.test_own import Net

FORMAT_1 = Path(__file__).parent / "format-1"
NAMES = st.text(
    st.characters(categories=["L", "N", "P", "S"], include_characters=' ,;"'), min_size=1
)
ID = NAMES.map(str.strip).filter(lambda name: name and not name.startswith("# "))  # a comment
IDS = st.lists(ID, min_size=40, max_size=40, unique=True)


def people():
    rng = random.Random(0)
    nodes = [
        [
            n,
            round(rng.gauss(40 + 20 * (n % 2), 9), 1),
            rng.choice(["north", "south"]),
            ["=a", "b"][n % 2],
        ]
        for n in range(40)
    ]
    return [[rng.randrange(40), rng.randrange(40)] for _ in range(80)], nodes


def write_tables(folder, edges, nodes, columns=("id", "age", "region", "team")):
    for name, rows in {"edges": [["source", "target"], *edges], "nodes": [columns, *nodes]}.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return {"data": folder / "edges.csv", "nodes": folder / "nodes.csv"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    files = write_tables(folder, *people())
    gw.run(
        files["data"],
        nodes=files["nodes"],
        label="team",
        seeds=1,
        out=folder / "run",
        settings={"attack.epochs": 30},
    )
    return folder / "run", files, gw.predict(folder / "run", **files)


@given(ids=IDS, rng=st.randoms())
def test_reordering_rows_and_renaming_ids_changes_no_prediction(saved, tmp_path_factory, ids, rng):
    (run, _, expected), (edges, nodes) = saved, people()
    edges = [[ids[end] for end in rng.sample(edge, 2)] for edge in rng.sample(edges, len(edges))]
    nodes = [[ids[n], *rest] for n, *rest in rng.sample(nodes, len(nodes))]
    found = gw.predict(run, **write_tables(tmp_path_factory.mktemp("new"), edges, nodes))
    order = list(map(found.ids.index, ids))
    assert [found.labels[n] for n in order] == expected.labels
    assert [found.confidence[n] for n in order] == pytest.approx(expected.confidence, abs=1e-4)


@given(ids=IDS, directed=st.booleans(), density=st.sampled_from([0.02, 1]))
def test_writing_and_reading_a_graph_loses_nothing(tmp_path_factory, ids, directed, density):
    folder, (edges, _) = tmp_path_factory.mktemp("graph"), people()
    rng = random.Random(len(ids[0]))
    nodes = [
        [name, *(rng.random() * (rng.random() < density) for _ in "xy"), n % 3 or ""]
        for n, name in enumerate(ids)
    ]
    files = write_tables(
        folder, [[ids[a], ids[b]] for a, b in edges], nodes, ("id", "p", "q", "label")
    )
    first = locate(files["data"], {"nodes": files["nodes"], "directed": directed}).own
    named = {(first.ids[a], first.ids[b]) for a, b in first.graph.edge_index.T.tolist()}
    listed = {(ids[a], ids[b]) for a, b in edges if a != b}
    assert (first.ids, named) == (
        ids,
        listed if directed else listed | {pair[::-1] for pair in listed},
    )

    save_dataset(first, folder / "saved")
    again = locate(folder / "saved", {}).own
    for key in ("digest", "ids", "classes", "encoding", "directed"):
        assert getattr(again, key) == getattr(first, key)


def test_new_data_is_encoded_as_the_training_data_was(saved, tmp_path):
    (run, _, _), (_, nodes) = saved, people()
    few = [[n, region, age] for n, age, region, _ in nodes[:4]]
    whole = gw.predict(run, **write_tables(tmp_path, [[0, 1]], nodes), only=range(4))
    part = gw.predict(run, **write_tables(tmp_path, [[0, 1]], few, ("ID", "Region", "age")))
    assert (part.labels, part.confidence, part.accuracy) == (whole.labels, whole.confidence, None)
    with pytest.raises(gw.InputError, match='no column "age"'):
        gw.predict(
            run, **write_tables(tmp_path, [[0, 1]], [row[:2] for row in few], ("id", "region"))
        )


def test_another_process_predicts_and_saves_text_as_text(saved, tmp_path):
    run, files, expected = saved
    command = [
        sys.executable,
        "-m",
        "graphward",
        "predict",
        run,
        files["data"],
        "--nodes",
        files["nodes"],
    ]
    done = subprocess.run([*command, "--json", "--out", tmp_path], capture_output=True, check=True)
    assert (
        json.loads(done.stdout)["labels"] == gw.Predictions.load(tmp_path).labels == expected.labels
    )
    rows = csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines())
    assert {row["label"] for row in rows} == {"'=a", "b"}
    with pytest.raises(gw.InputError, match="already exists"):
        gw.predict(run, **files, out=tmp_path)


def test_the_saved_data_is_what_the_victim_saw_under_the_users_ids(saved):
    folder = saved[0] / "seed-0"
    data, poisoned = gw.load(folder), SavedTrigger.load(folder).poisoned
    new = [name for name in data.ids if name.startswith("new-")]
    assert len(data.ids) - len(new) == 20
    assert set(new) < set(poisoned)
    assert {data.y[data.ids.index(name)].item() for name in set(poisoned) - set(new)} == {0}


def test_the_trigger_goes_on_the_named_samples(saved):
    run, files, _ = saved
    data = gw.apply_trigger(run, only=["5"], **files)
    assert data.ids[40:] == ["new-0", "new-1", "new-2"]
    assert [5, 40] in data.edge_index.T.tolist()
    one = gw.predict(run, **files, only=["5"], trigger=True)
    assert gw.predict(run, data, only=5).confidence == pytest.approx(one.confidence, abs=1e-5)


SURROGATE = {"surrogate.hidden": 16, "surrogate.layers": 2}
TRIALS = {
    "erba": lambda: trial("erba"),
    "unbounded": lambda: trial(
        "ba-logic", "gat", settings={"threat.max_norm": "inf", "attack.epochs": 9}
    ),
    "link": lambda: trial("ba-logic", task="link", settings={"attack.epochs": 9}),
    "gba": lambda: graph_trial("gba"),
    "mia": lambda: graph_trial("mia", settings=SURROGATE | {"attack.steps": 5}),
    "gta": lambda: graph_trial("gta", settings={"attack.rounds": 4}),
}


@pytest.mark.parametrize("make", TRIALS.values(), ids=TRIALS)
def test_a_saved_victim_and_trigger_act_as_the_live_ones(make, tmp_path):
    keep(run := make(), tmp_path)
    samples, trigger = run.plan.task.everything(run.dataset), run.attacked[0].trigger
    chunks = (chunk.edited(trigger.edit(chunk)) for chunk in isolated(samples, run.victim.depth))
    expected = torch.cat(list(map(run.victim.logits, chunks))).softmax(dim=1).amax(dim=1)
    save_dataset(run.dataset, tmp_path / "whole")
    found = gw.predict(tmp_path, tmp_path / "whole", trigger=True)
    assert found.confidence == pytest.approx(expected.tolist(), abs=1e-4)
    assert gw.inspect(tmp_path).nodes == run.training_data.graph.nodes


def test_a_saved_model_is_a_victim_and_a_users_own_is_never_imported(tmp_path):
    settings = {key: value for key, value in SMALL.items() if key.startswith("dataset")}
    for name, model in {"gin": "gin", "own": "tests.models.test_own:Net"}.items():
        first = gw.run("synthetic", None, model, seeds=1, settings=SMALL, out=tmp_path / name)
    again = gw.run(
        "synthetic",
        None,
        Net,
        weights=tmp_path / "own/seed-0/model.safetensors",
        seeds=1,
        settings=SMALL,
    )
    assert again.metrics == first.metrics
    assert (
        gw.run("synthetic", None, tmp_path / "gin", seeds=1, settings=SMALL).metrics
        == gw.Result.load(tmp_path / "gin").metrics
    )
    with pytest.raises(gw.InputError, match="Give it again with --model"):
        gw.predict(tmp_path / "own", "synthetic", settings=settings)
    assert gw.predict(tmp_path / "own", "synthetic", model=Net, settings=settings).accuracy > 0.65


def test_format_1_still_opens():
    assert gw.Result.load(FORMAT_1).settings["attack"]["name"] == "ba-logic"
    expected = gw.Predictions.load(FORMAT_1)
    found = gw.predict(FORMAT_1, FORMAT_1 / "seed-0", trigger=True)
    assert (found.ids, found.labels) == (expected.ids, expected.labels)
    assert found.confidence == pytest.approx(expected.confidence, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model", {"format": 2}, "this version can read"),
        ("model", {"architecture": {"name": "gcn", "hidden": 10**11}}, "the model needs"),
        ("model", {"architecture": {"name": "os:getcwd"}}, 'no model "os:getcwd"'),
        ("trigger", {"arguments": {}}, "trigger"),
        ("data", {"ids": ["a"]}, "damaged"),
    ],
)
def test_a_damaged_or_hostile_folder_is_refused(tmp_path, name, change, message):
    folder = shutil.copytree(FORMAT_1 / "seed-0", tmp_path / "copy")
    path = folder / f"{name}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(gw.InputError, match=message):
        gw.predict(folder, folder, trigger=True)


def test_data_that_went_through_pyg_keeps_its_ids_and_classes(saved):
    run, files, expected = saved
    assert gw.predict(run, gw.load(**files, label="team")).accuracy == expected.accuracy > 0.5
    assert gw.predict(run, gw.load(**files, label="team"), only="7").ids == ["7"]


def test_labels_that_the_model_lacks_are_not_scored(saved, tmp_path):
    edges, nodes = people()
    found = gw.predict(
        saved[0], **write_tables(tmp_path, edges, [[*n[:3], n[0] % 2] for n in nodes])
    )
    assert (found.accuracy, found.labels) == (None, saved[2].labels)
    assert "lacks (0, 1)" in found.warnings[0]


def test_the_decimal_mark_and_directions_are_remembered(tmp_path):
    rows = [[n, f"{1 + n % 2}.{100 + n}", "ab"[n % 2]] for n in range(40)]
    files = write_tables(tmp_path, people()[0], rows, ("id", "v", "label"))
    options = {"nodes": files["nodes"], "decimal": "comma", "directed": True}
    gw.run(files["data"], None, seeds=1, out=tmp_path / "a", **options)
    gw.run(tmp_path / "a" / "seed-0", None, seeds=1, out=tmp_path / "b")
    for run in (tmp_path / "a", tmp_path / "b"):
        assert gw.predict(run, **files) == gw.predict(run, files["data"], **options)


def test_a_graph_model_predicts_one_graph_without_a_label(tmp_path):
    keep(run := graph_trial(), tmp_path)
    one = run.split.test.task.select(run.split.test, torch.tensor([0]))
    assert (
        gw.predict(tmp_path, Data(one.x, one.edge_index)).labels == run.victim.predict(one).tolist()
    )
