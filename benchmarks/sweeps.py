"""A sweep beside the same `run` commands: `python -m benchmarks.sweeps [--save]`.

Each command is a fresh process, timed once, with the dataset already in the cache. Every cell
must give what its `run` gave. `--save` stores the rows for docs/sweeps.md.
"""

import argparse
import csv
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch

import graphward as gw
from benchmarks.speed import table, timed
from benchmarks.tables import write_rows

AXES = {
    "dataset": ["cora"],
    "attack": ["erba", "ba-logic"],
    "model": ["gcn", "gat", "gin"],
    "defense": ["none", "prune"],
}
SMALL_CELLS = {
    "dataset": "digits",
    "attack": "erba",
    "model": ["gcn", "gin"],
    "defense": ["none", "prune"],
    "budget": [5, 10, 15, 20, 25],
    "seeds": 10,
    "train.epochs": 10,
}
WATCHED = (20, 100, 200)


def command(*arguments):
    """What it printed, and its seconds."""
    line = [sys.executable, "-m", "graphward", *map(str, arguments), "--json"]
    return timed(lambda: json.loads(subprocess.check_output(line)))


def one_by_one(seeds):
    """Each combination's ASR in each seed, and the seconds of all."""
    found, total = {}, 0
    for chosen in product(*AXES.values()):
        options = [f"--{axis}={name}" for axis, name in zip(AXES, chosen, strict=True)]
        result, seconds = command("run", *options, "--seeds", seeds)
        found |= {(*chosen, s): asr for s, asr in enumerate(result["metrics"]["asr"]["values"])}
        total += seconds
    return found, total


def swept(out):
    rows = csv.DictReader((out / "results.csv").read_text("utf-8").splitlines())
    return {(*map(row.get, AXES), int(row["seed"])): float(row["asr"]) for row in rows}


def timings(folder, seeds):
    def row(label, seconds):
        return {"Work": label, "Seconds": f"{seconds:.1f}", "Share": f"{seconds / apart:.2f}"}

    lines = (f"{key} = {json.dumps(value)}" for key, value in (AXES | {"seeds": seeds}).items())
    (grid := folder / "grid.toml").write_text("\n".join(lines))
    command("inspect", *AXES["dataset"])
    expected, apart = one_by_one(seeds)
    yield row(f"{len(expected) // seeds} `run` commands of {seeds} seeds", apart)
    yield row("`bench`", command("bench", grid, "--out", folder / "alone")[1])
    assert swept(folder / "alone") == expected
    yield row("`bench --workers 2`", command("bench", grid, "--out", folder, "--workers", 2)[1])
    again, seconds = command("bench", grid, "--out", folder / "alone")
    assert again["reused"] == len(expected)
    yield row("`bench` again", seconds)


def resident(folder):
    """Megabytes after each number of cells."""
    sizes = {}

    def watch(label, done, total):
        if label == "Cells":
            sizes[done] = psutil.Process().memory_info().rss / 2**20

    assert gw.bench(SMALL_CELLS, out=folder, progress=watch).computed == WATCHED[-1]
    return sizes


def rows(seeds):
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        yield from timings(Path(folder), seeds)
        sizes = fresh.submit(resident, Path(folder) / "small").result()
    for cells in WATCHED:
        yield {"Work": f"After {cells} small cells", "Resident (MB)": f"{sizes[cells]:.0f}"}


def sweeps_table(measured):
    headings = dict.fromkeys((key for each in measured for key in each), "")
    return table([headings | each for each in measured])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    arguments, measured = parser.parse_args(), []
    for each in rows(arguments.seeds):
        print(*each.values(), sep="  ", file=sys.stderr)
        measured.append(each)
    print(f"{torch.get_num_threads()} threads\n\n{sweeps_table(measured)}")
    if arguments.save:
        write_rows("sweeps", measured)
