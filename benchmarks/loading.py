"""Reading an edge list, beside PyArrow alone: `python -m benchmarks.loading [--save]`.

PyArrow reads both columns as text and maps the ids to numbers. graphward also checks them, merges
repeats and builds the graph and its features. Each turn is a fresh process.
"""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.apart import apart
from benchmarks.speed import TURNS, table
from benchmarks.tables import write_rows
from graphward.data.sources import locate

SIZES = (1_000_000, 10_000_000)
EDGES_PER_NODE = 10


def write_edges(path, edges, prefix):
    ends = np.random.default_rng(0).integers(edges // EDGES_PER_NODE, size=(2, edges))
    ids = [pc.binary_join_element_wise(prefix, pa.array(end).cast(pa.string()), "") for end in ends]
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(ids, ["source", "target"]), path, options)


def pyarrow_alone(path):
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(["source", "target"], "string"))
    source, target = pyarrow.csv.read_csv(path, convert_options=as_text).columns
    encoded = pa.chunked_array(source.chunks + target.chunks).dictionary_encode()
    encoded.combine_chunks().indices.to_numpy()


def graphward(path):
    locate(path, {})


def cost(reader, path):
    """Seconds, and the megabytes by which the process's peak memory grew."""
    spent = apart(reader, path)
    return spent.seconds, (spent.peak - spent.idle) * 1e9 / 2**20


def row(path, edges, prefix):
    apart(write_edges, path, edges, prefix)
    turns = [[cost(each, path) for each in (pyarrow_alone, graphward)] for _ in range(TURNS)]
    (theirs, _), (ours, memory) = (
        map(median, zip(*side, strict=True)) for side in zip(*turns, strict=True)
    )
    return {
        "Edges": f"{edges:,}, ids like `{prefix}123`",
        "PyArrow (s)": f"{theirs:.2f}",
        "graphward (s)": f"{ours:.2f}",
        "Times as long": f"{ours / theirs:.1f}",
        "graphward's memory (MB)": f"{memory:,.0f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true")
    save = parser.parse_args().save
    with TemporaryDirectory() as folder:
        measured = [row(Path(folder) / "e.csv", n, prefix) for prefix in ("", "u") for n in SIZES]
    print(table(measured))
    if save:
        write_rows("loading", measured)
