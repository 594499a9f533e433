"""A tiny grid, and a user's own methods for it."""

import csv
import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY = """
dataset = "synthetic"
train.epochs = 5
{}
[datasets.synthetic]
nodes = 120
features = 8
classes = 3
"""
METHODS = """
import os
import time
from pathlib import Path

import torch
from torch import nn

import graphward as gw

LIMIT = 2.0


def note(event):
    if log := os.environ.get("EVENTS"):
        with Path(log).open("a") as file:
            file.write(event + "\\n")


def too_long(scores):
    return scores > LIMIT * scores.median()


class Plant(gw.Attack):
    length: float = 1

    def poison(self, access):
        note("poison")
        rows = self.length * access.data.x[:3] / 2
        return gw.Poisoning(access.pool[: access.budget], gw.FixedTrigger(rows, torch.ones(3) > 0))


class Drop(gw.Defense):
    def defend(self, case):
        return gw.Defended(case.train(case.data.without(too_long(case.data.x.norm(dim=1)))))


class Wait(gw.Defense):
    seconds: float = 0

    def defend(self, case):
        time.sleep(self.seconds)
        return gw.Defended(case.train(case.data))


class Slow(gw.Defense):
    def defend(self, case):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return gw.Defended(case.victim)


class Broken(gw.Defense):
    def defend(self, case):
        raise KeyError("<script>alert(1)</script>")


class Fatal(gw.Defense):
    def defend(self, case):
        os._exit(1)


class Net(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.linear(x.index_add(0, edge_index[1], x[edge_index[0]]))
"""


def write_grid(folder, text, tables="", name="grid.toml"):
    if not (folder / "mine.py").exists():
        (folder / "mine.py").write_text(METHODS)
    (folder / name).write_text(TINY.format(text) + tables)
    return folder / name


def read_results(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_cells(folder):
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("cells/*.json"))]
