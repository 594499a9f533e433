"""Graphs of the Ba-Logic paper's sizes: `python -m benchmarks.scale [ROW] [--save]`."""

import argparse

import graphward as gw
from benchmarks import plain_pyg
from benchmarks.apart import apart
from benchmarks.speed import table, timed
from benchmarks.tables import read_rows, write_rows

KEYS = "nodes", "edges", "features", "classes", "homophily", "signal"
SIZES = {
    "Flickr": (89_250, 899_756, 500, 7, 0.34, 1.5),
    "Arxiv": (169_343, 1_166_243, 128, 40, 0.3, 2),
    "Products": (2_449_029, 61_859_140, 100, 47, 0.175, 2),
}
"""Table 13 of the paper, with a homophily and a signal at which a GCN gets 60–80%."""
DEEP = {
    "model.layers": 5,
    "model.hidden": 64,
    "model.dropout": 0,
    "dataset.homophily": 0.8,
    "dataset.signal": 1,
    "train.fanout": 3,
    "train.batch_size": 256,
    "train.epochs": 300,
}
"""Five rounds of averaging leave nothing to learn from at a low homophily."""
ROWS = {
    "flickr": ("Flickr", None, {}),
    "arxiv": ("Arxiv", None, {}),
    "products": ("Products", "ward", {}),
    "deep": ("Products", None, DEEP),
}
TIMED_EPOCHS = 40
EPOCHS = 200


def settings(size):
    return {f"dataset.{key}": value for key, value in zip(KEYS, SIZES[size], strict=True)}


def experiment(size, defense, more):
    return gw.run("synthetic", "ba-logic", "gcn", defense, seeds=1, settings=settings(size) | more)


def plain_training(size):
    data = gw.load("synthetic", **dict(zip(KEYS, SIZES[size], strict=True)))
    arrays = data.x, data.edge_index, data.y
    return timed(plain_pyg.train_on_nodes, "gcn", *arrays, TIMED_EPOCHS)[1] * EPOCHS / TIMED_EPOCHS


def row(key):
    size, defense, more = ROWS[key]
    result, seconds, peak, _ = apart(experiment, size, defense, more)
    plain = None if size == "Products" else apart(plain_training, size).value
    rates = {
        name: f"{100 * e.mean:.1f}" for name, e in result.metrics.items() if e.mean is not None
    }
    print(key, result.seconds, *result.warnings, sep="\n", flush=True)
    return {
        "Size": size + ", 5 layers" * bool(more),
        "Clean accuracy": rates["accuracy_clean_model"],
        "`asr`": rates["asr_undefended"],
        "With Ward: `asr`, accuracy": f"{rates['asr']}, {rates['accuracy']}" if defense else "",
        "Attack (s)": f"{result.seconds['attack']:.1f}",
        "Plain PyG (s)": f"{plain:.0f}" if plain else "",
        "Ratio": f"{plain / result.seconds['attack']:.0f}×" if plain else "",
        "Victim (s)": f"{result.seconds['train']:.0f}",
        "Whole run (s)": f"{seconds:,.0f}",
        "Memory (GB)": f"{peak:.1f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", choices=list(ROWS))
    parser.add_argument("--save", action="store_true")
    options = parser.parse_args()
    for key in options.rows or ROWS:
        print(table([measured := row(key)]), flush=True)
        if options.save:
            known = {each["Size"]: each for each in (*read_rows("scale"), measured)}
            write_rows("scale", sorted(known.values(), key=lambda r: float(r["Memory (GB)"])))
