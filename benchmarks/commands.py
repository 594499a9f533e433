"""Every command on inputs that nothing was tuned to: `python -m benchmarks.commands [--save]`."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch_geometric.data import Data

import graphward as gw
from benchmarks.apart import apart
from benchmarks.speed import main, timed
from benchmarks.tables import ROOT
from graphward.data.sources import locate
from graphward.data.stored import save_dataset

COMMANDS = "inspect", "run", "scan", "repair", "predict"
OWN = f"{ROOT / 'examples' / 'my_model.py'}:Net"


def network(nodes, hub=0, words=0):
    data = gw.load("synthetic", nodes=nodes, features=48, classes=6, homophily=0.6, seed=nodes)
    spokes = torch.stack([torch.zeros(hub, dtype=torch.long), torch.arange(1, hub + 1)])
    x = data.x
    if words:
        topics = (data.y * words // 6).unsqueeze(1) + torch.randint(words // 2, (nodes, 25))
        x = torch.zeros(nodes, words).scatter_(1, topics % words, 1)
    return Data(x=x, edge_index=torch.cat([data.edge_index, spokes], dim=1), y=data.y)


def trees(count, size=24):
    """Random trees, whose class decides which of the kinds of node are commoner."""
    y, place = torch.arange(count) % 2, torch.arange(size).repeat(count)
    batch, nodes = torch.arange(count).repeat_interleave(size), torch.arange(count * size)
    parents = nodes - 1 - (torch.rand(len(nodes)) * place.clamp(max=3)).long()
    kinds = (torch.rand(len(nodes)) ** (1 + y[batch]) * 6).long()
    edges = torch.stack([nodes, parents])[:, place > 0]
    return Data(x=torch.eye(6)[kinds], edge_index=edges, y=y, batch=batch)


INPUTS = {
    "12,000 nodes": (lambda: network(12_000), {}),
    "120,000 nodes": (lambda: network(120_000), {}),
    "120,000 nodes, a hub of 100,000": (lambda: network(120_000, hub=100_000), {}),
    "12,000 nodes, 6,000 sparse features": (lambda: network(12_000, words=6000), {}),
    "12,000 nodes, your own module": (lambda: network(12_000), {"model": OWN}),
    "Links of 4,000 nodes": (lambda: network(4000), {"task": "link"}),
    "Links of 40,000 nodes": (lambda: network(40_000), {"task": "link"}),
    "300 graphs": (lambda: trees(300), {}),
    "3,000 graphs": (lambda: trees(3000), {}),
}
BY_COMMAND_LINE = "12,000 nodes", "Links of 4,000 nodes", "300 graphs"


def arguments(command, options):
    """Its positional arguments and its options."""
    if command == "predict":
        return ["./fixed", "./data"], {k: v for k, v in options.items() if k == "model"}
    if command == "run":
        return [], {"dataset": "./data", "defense": "ward", "seeds": 1, **options}
    more = {"out": "./fixed"} if command == "repair" else {}
    return ["./data"], {
        k: v for k, v in options.items() if command != "inspect" or k == "task"
    } | more


def call(command, options):
    positional, named = arguments(command, options)
    getattr(gw, command)(*positional, **named)


def by_command_line(command, options):
    positional, named = arguments(command, options)
    flags = [f"--{key}={value}" for key, value in named.items()]
    line = [Path(sys.executable).with_name("graphward"), command, *positional, *flags]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True))[1]


def in_python(command, options):
    cost = apart(call, command, options)
    return f"{cost.seconds:.1f} s, {1000 * (cost.peak - cost.idle):,.0f} MB"


def rows():
    for title, (make, options) in INPUTS.items():
        torch.manual_seed(0)
        dataset = locate(make(), {}).load("node")
        ways = {title: in_python}
        if title in BY_COMMAND_LINE:
            ways["– by the command line"] = lambda *job: f"{by_command_line(*job):.1f} s"
        for label, way in ways.items():
            with TemporaryDirectory() as folder, chdir(folder):
                save_dataset(dataset, "data")
                cells = {f"`{command}`": way(command, options) for command in COMMANDS}
            yield {"Input": label} | cells


if __name__ == "__main__":
    main("commands", rows(), __doc__)
