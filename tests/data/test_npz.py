import re

import numpy as np
import pytest
import torch

import graphward as gw
from graphward.data import npz
from graphward.data.npz import read_npz
from tests.builders import edge_set

X = np.arange(8, dtype=np.float32).reshape(4, 2)
EDGES = np.array([[0, 1, 1, 2, 2], [1, 0, 2, 2, 1]])
Y = np.array([7, 3, -1, 7])
CLEAN = {"x": X, "edge_index": EDGES, "y": Y}


def saved(folder, arrays):
    np.savez_compressed(folder / "g.npz", **{k: v for k, v in arrays.items() if v is not None})
    return folder / "g.npz"


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"x": X.astype(">f8")},
        {"x": np.asfortranarray(X.astype(np.uint8))},
        {"x": None, "X": X},
        {"edge_index": EDGES.T},
        {"edge_index": EDGES.astype(float)},
        {"edge_index": EDGES.astype(np.uint16)},
        {"y": Y[:, None].astype(np.float32)},
        {"notes": np.array([{"never": "opened"}], dtype=object)},
    ],
)
def test_the_ways_people_save_a_graph_all_read_alike(tmp_path, change):
    dataset = read_npz(saved(tmp_path, CLEAN | change))
    assert torch.equal(dataset.graph.x, torch.from_numpy(X))
    assert edge_set(dataset.graph) == {(0, 1), (1, 0), (1, 2), (2, 1)}
    assert (dataset.classes, dataset.y.tolist()) == ((3, 7), [1, 0, -1, 1])


def test_inspect_says_what_was_understood(tmp_path):
    found = gw.inspect(saved(tmp_path, CLEAN | {"weights": X}))
    assert (found.nodes, found.edges, found.edge_rows, found.features) == (4, 2, 5, 2)
    assert (found.classes, found.unlabelled, found.isolated) == ({"3": 1, "7": 2}, 1, 1)
    assert found.skipped == ['array "weights": not used']


def test_a_graph_without_features_gets_its_degrees(tmp_path):
    assert read_npz(saved(tmp_path, CLEAN | {"x": None})).graph.x.argmax(dim=1).tolist() == [
        1,
        2,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None, "x": None}, 'no array "y"'),
        ({"y": None, "labels": Y}, 'no array "y", but it holds labels'),
        ({"x": None, "features": X}, 'no array "x", but it holds features'),
        ({"x": X[:3]}, "a row for each of 4 nodes"),
        ({"x": np.where(X == 5, np.nan, X)}, "x[2, 1] is nan"),
        ({"x": X.astype(float) * 1e300}, "x[0, 1] is 1e+300"),
        ({"x": X.astype(str)}, "it needs numbers"),
        ({"edge_index": np.array([[0], [10**12]])}, "edge 0 joins [0, 1000000000000]"),
        ({"edge_index": -EDGES}, "edge 0 joins [0, -1]"),
        ({"edge_index": np.zeros((3, 3))}, "needs to be 2 × m"),
        ({"y": Y + 0.5}, "y[0] is 7.5"),
        ({"y": np.array([0, 1, -100, 0])}, "y[2] is -100"),
        ({"y": np.eye(4)}, "one class number per node"),
    ],
)
def test_a_wrong_file_gets_a_message_that_names_the_cause(tmp_path, change, message):
    with pytest.raises(gw.InputError, match=f"g.npz: .*{re.escape(message)}"):
        read_npz(saved(tmp_path, CLEAN | change))


def test_a_pickle_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(gw.InputError, match="cannot be read"):
        read_npz(saved(tmp_path, CLEAN | {"y": np.array([Touch()] * 4)}))
    assert not (tmp_path / "ran").exists()


def test_damaged_and_oversized_files_are_refused(tmp_path, monkeypatch):
    path = saved(tmp_path, CLEAN)
    monkeypatch.setattr(npz, "MAX_BYTES", 100)
    with pytest.raises(gw.InputError, match="the limit is 100"):
        read_npz(path)
    for content in (path.read_bytes()[:200], b"", b"source,target"):
        path.write_bytes(content)
        with pytest.raises(gw.InputError, match="cannot be read"):
            read_npz(path)


def test_one_class_cannot_be_run(tmp_path):
    with pytest.raises(gw.InputError, match="fewer than two classes"):
        gw.run(saved(tmp_path, CLEAN | {"y": np.zeros(4)}))
