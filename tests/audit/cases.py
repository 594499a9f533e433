"""Poisoned and clean data in the forms that users bring."""

import csv
from functools import cache

import torch

import graphward as gw
from benchmarks import foreign

QUICK = {"train.epochs": 80}
CLASSES = ["=zero", "<b>one", *"abcdefgh"]


@cache
def clean():
    return gw.load("digits")


@cache
def poisoned(name="one fixed node"):
    return foreign.ON_NODES[name](clean(), torch.Generator().manual_seed(0))


def write_tables(folder, data):
    """Returns the arguments that read them. A node's id is its number after `=n`."""
    edges, nodes = folder / "edges.csv", folder / "nodes.csv"
    with edges.open("w", newline="") as file:
        pairs = [[f"=n{u}", f"=n{v}"] for u, v in data.edge_index.T.tolist() if u < v]
        csv.writer(file).writerows([["source", "target"], *pairs])
    with nodes.open("w", newline="") as file:
        rows = enumerate(zip(data.y.tolist(), data.x.tolist(), strict=True))
        cells = ([f"=n{n}", CLASSES[y] * (y >= 0), *x] for n, (y, x) in rows)
        csv.writer(file).writerows([["id", "label", *(f"p{n}" for n in range(64))], *cells])
    return {"data": edges, "nodes": str(nodes)}


def trained(net, data, epochs=80):
    optimiser, known = torch.optim.Adam(net.parameters(), 0.03, weight_decay=5e-4), data.y >= 0
    for _ in range(epochs):
        optimiser.zero_grad()
        logits = net(data.x, data.edge_index)
        torch.nn.functional.cross_entropy(logits[known], data.y[known]).backward()
        optimiser.step()
    return net
