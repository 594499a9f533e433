import re
import shutil

import pytest
import torch
from torch_geometric.data import Batch
from torch_geometric.datasets import TUDataset

import graphward as gw
from graphward.data.sources import locate
from tests.builders import edge_set

FILES = {
    "A": "1, 2\n2, 1\n3, 4\n4, 5\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "7\n0\n7\n7\n3\n",
    "node_attributes": "1e6, 5\n1e6, 5\n2e6, 5\n3e6, 5\n3e6, 5\n",
}


def folder(place, resave=lambda text: text, **changes):
    place.mkdir(parents=True, exist_ok=True)
    for part, text in (FILES | changes).items():
        if text is not None:
            (place / f"MY_SET_{part}.txt").write_bytes(resave(text).encode())
    return place


def read(path, **settings):
    return locate(path, settings).load("graph")


def test_a_folder_keeps_its_labels_and_scales_its_attributes(tmp_path):
    dataset = read(folder(tmp_path, edge_labels="0\n0\n0\n0\n"))
    assert (dataset.classes, dataset.y.tolist(), dataset.sizes.tolist()) == (
        (-1, 1),
        [1, 0],
        [2, 3],
    )
    assert edge_set(dataset.graph) == {(0, 1), (1, 0), (2, 3), (3, 2), (3, 4), (4, 3)}
    assert dataset.graph.x[:, :3].argmax(dim=1).tolist() == [2, 0, 2, 2, 1]
    expected = torch.tensor([[-1.0, -1, 0, 1, 1], [0] * 5]).T * 1.25**0.5
    torch.testing.assert_close(dataset.graph.x[:, 3:], expected)
    assert dataset.skipped == ("MY_SET_edge_labels.txt: not used",)
    assert read(tmp_path, attributes="false").graph.x.shape == (5, 3)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace(", ", ",").strip(),
        lambda text: text.replace("\n", " \n") + " \n\n",
        lambda text: text.replace("\n", ".0\n"),
        lambda text: re.sub(r"([^,\s]+)", r'"\1"', text.replace(", ", ",")),
    ],
)
def test_files_as_people_save_them_give_the_same_data(tmp_path, resave):
    folder(tmp_path / "saved [1]" / "raw", resave)
    assert read(tmp_path / "saved [1]").digest == read(folder(tmp_path / "clean")).digest


def test_nodes_need_not_be_listed_graph_by_graph(tmp_path):
    changes = {"graph_indicator": "2\n1\n2\n1\n2\n", "A": "2, 4\n1, 5\n"}
    dataset = read(folder(tmp_path, **changes))
    assert edge_set(dataset.graph) == {(0, 1), (1, 0), (2, 4), (4, 2)}
    assert dataset.graph.x[:, :3].argmax(dim=1).tolist() == [0, 2, 2, 2, 1]


def test_nodes_without_features_get_a_constant(tmp_path):
    dataset = read(folder(tmp_path, node_labels=None, node_attributes=None))
    assert dataset.graph.x.tolist() == [[1]] * 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": None}, "not a TU folder"),
        ({"graph_labels": None}, "graph_labels.txt: no such file"),
        (
            {"A": "0, 1\n"},
            'A.txt: row 1, column "column 0" holds "0", but it needs a whole number from 1 to 5',
        ),
        ({"A": "1, 2\n2, 3\n"}, "A.txt: row 2 joins two graphs"),
        ({"A": "1, 2, 1\n"}, "has 3 values in a row; it needs 2"),
        ({"A": "1, 2\n1, x\n"}, 'holds "x", among numbers'),
        ({"graph_labels": "0.5\n1\n"}, 'holds "0.5", but it needs a whole number'),
        ({"graph_labels": "0\n"}, "a whole number from 1 to 1"),
        ({"graph_labels": "0\n1\n1\n"}, "graph 3 has no nodes"),
        ({"node_labels": "1\n"}, "node_labels.txt: has 1 rows for 5 nodes"),
        ({"node_attributes": "1\nnan\n1\n1\n1\n"}, 'holds "nan", but it needs a finite'),
    ],
)
def test_a_wrong_folder_gets_a_message_that_names_the_cause(tmp_path, changes, message):
    with pytest.raises(gw.InputError, match=re.escape(message)):
        read(folder(tmp_path, **changes))


@pytest.mark.parametrize(
    ("name", "graphs", "nodes", "edges", "features", "classes"),
    [
        ("mutag", 188, 17.93, 19.79, 7, [63, 125]),
        ("proteins", 1113, 39.06, 72.82, 3, [663, 450]),
        ("enzymes", 600, 32.63, 62.14, 3, [100] * 6),
        ("nci1", 4110, 29.87, 32.30, 37, [2053, 2057]),
        ("aids", 2000, 15.69, 16.20, 38, [400, 1600]),
        ("cs", 1, 18333, 81894, 6805, None),
        ("physics", 1, 34493, 247962, 8415, None),
    ],
)
def test_benchmarks_have_their_published_counts(
    real_data, name, graphs, nodes, edges, features, classes
):
    found = gw.inspect(name)
    assert (found.graphs, found.features) == (graphs, features)
    assert (found.nodes / graphs, found.edges / graphs) == pytest.approx((nodes, edges), abs=0.006)
    assert classes is None or found.classes == {str(c): count for c, count in enumerate(classes)}


def test_mutag_equals_pygs(real_data, tmp_path):
    shutil.copytree(real_data / "MUTAG", tmp_path / "MUTAG", copy_function=shutil.copyfile)
    (tmp_path / "MUTAG").chmod(0o755)
    theirs, ours = Batch.from_data_list(list(TUDataset(tmp_path, "MUTAG"))), read("mutag")
    assert torch.equal(ours.graph.x, theirs.x)
    assert torch.equal(ours.y, theirs.y)
    assert edge_set(ours.graph) == edge_set(theirs)
    assert read(real_data / "MUTAG").digest == ours.digest
