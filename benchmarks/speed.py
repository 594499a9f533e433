"""Each timing beside plain PyG's, in one run: `python -m benchmarks.speed [--save]`.

The two sides take turns on the same data, epochs and threads. A time is the median of the turns,
and an accuracy their mean. `--save` stores the rows for docs/speed.md.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median

import torch

from benchmarks import plain_pyg
from benchmarks.tables import markdown, write_rows
from graphward.experiments.plan import make_plan
from graphward.experiments.trial import Trial
from graphward.settings import by_section

TURNS = 3
MODELS = ("gcn", "gat", "gin", "sage")
WIDE = {"model.hidden": 256, "train.epochs": 30}


def trials(data, model="gcn", attack=None, settings=None, turns=TURNS, task=None):
    """Each with its own split, so that nothing that one has indexed serves the next."""
    plan = make_plan(data, task, attack, model, None, None, by_section(settings), "cpu")
    dataset = plan.data.load(plan.task.name)
    return (Trial(plan, dataset, 0, seed) for seed in range(turns))


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def accuracy(logits, y):
    return float((logits.argmax(dim=1) == y).float().mean())


def node_victim(trial):
    train, test, victim = trial.split.train, trial.split.test, trial.plan.victim
    arrays = train.x, train.edge_index, train.y
    name, epochs = victim.architecture.name, victim.settings.epochs
    model, seconds = timed(plain_pyg.train_on_nodes, name, *arrays, epochs)
    score = accuracy(model(test.x, test.edge_index)[test.anchors.nodes], test.y)
    return seconds, score, *our_victim(trial)


def graph_victim(trial):
    test, shape = trial.split.test, trial.plan.victim.architecture
    arguments = plain_pyg.data_list(trial.split.train), shape.hidden, shape.layers
    model, seconds = timed(
        plain_pyg.train_on_graphs, shape.name, *arguments, trial.plan.victim.settings
    )
    score = accuracy(model(test.x, test.edge_index, test.anchors.owner), test.y)
    return seconds, score, *our_victim(trial)


def link_victim(trial):
    train, test, victim = trial.split.train, trial.split.test, trial.plan.victim
    arguments = victim.architecture.name, train.x, train.edge_index, victim.settings.epochs
    model, seconds = timed(plain_pyg.train_on_links, *arguments)
    score = accuracy(test.task.from_module(model(test.x, test.edge_index), test), test.y)
    return seconds, score, *our_victim(trial)


def our_victim(trial):
    score = trial.values["accuracy"]
    return trial.seconds["train"], score


def whole_attack(trial):
    graph = trial.dataset.graph
    _, seconds = timed(
        plain_pyg.train_on_nodes, "gcn", graph.x, graph.edge_index, trial.dataset.y, 200
    )
    assert trial.attacked
    return seconds, None, trial.seconds["attack"], None


def row(label, contest, runs):
    theirs, their_scores, ours, our_scores = zip(*map(contest, runs), strict=True)
    scores = [f"{100 * fmean(s):.1f}" if s[0] else "" for s in (their_scores, our_scores)]
    return {
        "Work": label,
        "Plain PyG (s)": f"{median(theirs):.2f}",
        "graphward (s)": f"{median(ours):.2f}",
        "Ratio": f"{median(theirs) / median(ours):.1f}×",
        "Accuracy, PyG": scores[0],
        "Accuracy, graphward": scores[1],
    }


def command(*arguments):
    line = [Path(sys.executable).with_name("graphward"), *arguments]
    seconds = [
        timed(lambda: subprocess.run(line, check=True, capture_output=True))[1]
        for _ in range(TURNS)
    ]
    return {"Work": f"`graphward {' '.join(arguments)}`", "graphward (s)": f"{median(seconds):.2f}"}


CASES = (
    ("Cora", "node", node_victim, TURNS),
    ("PubMed", "node", node_victim, TURNS),
    ("Cora", "link", link_victim, TURNS),
    ("AIDS", "graph", graph_victim, 1),
    ("NCI1", "graph", graph_victim, 1),
)


def training():
    for title, task, contest, turns in CASES:
        for model in MODELS:
            runs = trials(title.lower(), model, turns=turns, task=task)
            yield row(f"Train {model.upper()} on the {task}s of {title}", contest, runs)


def rows():
    ratios = []
    for each in training():
        ratios.append(float(each["Ratio"].removesuffix("×")))
        yield each
    yield {"Work": "**Geometric mean of those**", "Ratio": f"**{geometric_mean(ratios):.1f}×**"}
    for model in ("gcn", "gin"):
        runs = trials("nci1", model, settings=WIDE, turns=1)
        yield row(f"Train {model.upper()} of width 256 on NCI1", graph_victim, runs)
    runs = trials("cora", attack="ba-logic", settings={"threat.budget": 40})
    yield row("Ba-Logic on Cora, beside one GCN on all of Cora", whole_attack, runs)
    yield command("--help")
    yield command("demo")


def table(measured):
    headings = list(measured[0])
    return markdown(headings, [[each.get(key, "") for key in headings] for each in measured], 1)


def main(study, pending, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--save", action="store_true")
    save, measured = parser.parse_args().save, []
    for each in pending:
        print(*filter(None, each.values()), sep="  ", file=sys.stderr)
        measured.append(each)
    print(f"{torch.get_num_threads()} threads\n\n{table(measured)}")
    if save:
        write_rows(study, measured)


if __name__ == "__main__":
    main("speed", rows(), __doc__)
