"""What `scan` and the guard cost, beside plain PyG: `python -m benchmarks.ward_cost [--save]`."""

from statistics import median

import torch

import graphward as gw
from benchmarks import foreign, plain_pyg
from benchmarks.speed import main, timed

TURNS = 3
PREDICTIONS = 15


def row(work, theirs, ours, turns):
    """The two sides take turns."""
    plain, own = map(
        median, zip(*((timed(theirs)[1], timed(ours)[1]) for _ in range(turns)), strict=True)
    )
    return {
        "Work": work,
        "Plain PyG (s)": f"{plain:.3f}",
        "graphward (s)": f"{own:.3f}",
        "Times as long": f"{own / plain:.2f}",
    }


def on_nodes(title):
    clean = gw.load(title.lower())
    data, _ = foreign.ON_NODES["one fixed node"](clean, torch.Generator().manual_seed(0))
    arrays = data.x, data.edge_index

    def train():
        return plain_pyg.train_on_nodes("gcn", *arrays, data.y, 200)

    yield row(
        f"`scan` of poisoned {title}, beside one training", train, lambda: gw.scan(data), TURNS
    )
    model = plain_pyg.NodeModel("gcn", data.num_features, len(clean.classes))
    guarded = gw.repair(data, model, settings={"train.epochs": 30})
    yield predicting(title, guarded, clean.x, clean.edge_index)


def on_graphs(title):
    data = gw.load(title.lower())
    sizes = data.num_features, len(data.classes), 64, 4, len(data.x) / len(data.y)
    guarded = gw.repair(data, plain_pyg.GraphModel("gin", *sizes), settings={"train.epochs": 2})
    yield predicting(title, guarded, data.x, data.edge_index, data.batch)


@torch.no_grad()
def predicting(title, guarded, *arrays):
    work = f"Predicting all of {title}, with the guard and without"
    return row(work, lambda: guarded.module(*arrays), lambda: guarded(*arrays), PREDICTIONS)


def rows():
    for title in ("Cora", "PubMed"):
        yield from on_nodes(title)
    yield from on_graphs("PROTEINS")


if __name__ == "__main__":
    main("ward-cost", rows(), __doc__)
