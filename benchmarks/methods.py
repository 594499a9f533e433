"""What each method costs, in plain PyG trainings: `python -m benchmarks.methods [NAME] [--save]`.

Times are CPU seconds at one thread, so other work on the machine matters little. Each row runs in a
fork of a process that holds the stages before it, and so has its own peak memory and finds nothing
that another row has cached. `--save` replaces the measured rows among those for docs/speed.md.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import torch

import graphward as gw
from benchmarks import plain_pyg
from benchmarks.apart import peak_memory
from benchmarks.tables import markdown, read_rows, write_rows
from graphward.attacks import ATTACKS
from graphward.defenses import DEFENSES
from graphward.experiments.plan import make_plan
from graphward.experiments.trial import Trial
from graphward.models import MODELS
from graphward.settings import by_section

DATA = {"node": "pubmed", "graph": "nci1", "link": "cs"}
POISON = {"node": "sba", "graph": "gba", "link": "sntba"}
"""What the defenses are given: attacks that cost next to nothing."""
LABELS = ("Data", "Task", "Kind", "Name")


class Job(NamedTuple):
    data: str
    task: str
    kind: str
    name: str


def jobs():
    """Attacks on each of their tasks, the others on their first, and the widest data once."""
    for task, data in DATA.items():
        yield from (Job(data, task, "attack", a.name) for a in ATTACKS if task in a.tasks)
        for each in (MODELS, DEFENSES):
            yield from (Job(data, task, each.kind, e.name) for e in each if e.tasks[0] == task)
    yield Job("physics", "node", "whole run", "ba-logic")


class Bench:
    """One dataset, and the stages that its rows share."""

    def __init__(self, data, task):
        self.data, self.task, self.stages, self.dataset = data, task, gw.Stages(), None

    def trial(self, attack=None, model="gcn", defense=None):
        sections = by_section({"split.trusted": 0.05} if defense else {})
        plan = make_plan(self.data, self.task, attack, model, defense, None, sections, "cpu")
        self.dataset = self.dataset or plan.data.load(self.task)
        target = plan.task.classes(self.dataset).index(plan.task.targets(self.dataset)[0])
        trial = Trial(plan, self.dataset, target, 0, self.stages)
        assert trial.probes
        return trial

    def baseline(self):
        trial = self.trial()
        train, victim = trial.split.train, trial.plan.victim
        shape, epochs = victim.architecture, victim.settings.epochs
        if self.task == "graph":
            arguments = plain_pyg.data_list(train), shape.hidden, shape.layers, victim.settings
            return lambda: plain_pyg.train_on_graphs("gcn", *arguments)
        if self.task == "link":
            return lambda: plain_pyg.train_on_links("gcn", train.x, train.edge_index, epochs)
        return lambda: plain_pyg.train_on_nodes("gcn", train.x, train.edge_index, train.y, epochs)

    def work(self, kind, name):
        """With its part at test time, which is where some methods do most of their work."""
        if kind == "attack":
            trial = self.trial(name)
            return lambda: trial.edits(trial.probes, trial.plan.victim.architecture.layers)
        if kind == "model":
            trial = self.trial(model=name)
            return lambda: trial.victim.predict(trial.split.test)
        if kind == "defense":
            trial = self.trial(POISON[self.task], defense=name)
            assert trial.victim
            return lambda: trial.defended[0].predictor.predict(trial.split.test)
        return lambda: gw.run(self.data, name, task=self.task, seeds=1)


def cost(work):
    """CPU seconds, and the most gigabytes that the process held."""
    with ProcessPoolExecutor(1, get_context("fork"), _inherit, (work,)) as pool:
        return pool.submit(_measure).result()


def _inherit(work):
    """A fork's initialiser gets its arguments as they are, where a task's would be pickled."""
    _measure.work = work


def _measure():
    start = time.process_time()
    _measure.work()
    return time.process_time() - start, peak_memory()


def rows(chosen):
    bench = plain = None
    for job in chosen:
        if bench is None or bench.data != job.data:
            bench = Bench(job.data, job.task)
            plain = cost(bench.baseline())[0] if job.data in DATA.values() else None
        seconds, memory = cost(bench.work(job.kind, job.name))
        yield dict(zip(LABELS, job, strict=True)) | {
            "CPU (s)": f"{seconds:.1f}",
            "Plain PyG (s)": f"{plain:.1f}" if plain else "",
            "Trainings": f"{seconds / plain:.2f}" if plain else "",
            "Memory (GB)": f"{memory:.1f}",
        }


def merged(stored, measured):
    """In the catalogue's order, without the rows of methods that are gone."""
    known = {tuple(row[label] for label in LABELS): row for row in (*stored, *measured)}
    return [known[job] for job in jobs() if job in known]


def table(measured):
    named = [row | {"Name": f"`{row['Name']}`"} for row in measured]
    return markdown(list(named[0]), [row.values() for row in named], len(LABELS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every method")
    parser.add_argument("--data", choices=list(dict.fromkeys(job.data for job in jobs())))
    parser.add_argument("--save", action="store_true")
    options, measured = parser.parse_args(), []
    offered = [job for job in jobs() if options.data in (None, job.data)]
    if unknown := set(options.names) - {job.name for job in offered}:
        parser.error(f"no row for {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    for each in rows(job for job in offered if not options.names or job.name in options.names):
        print(*filter(None, each.values()), sep="  ", file=sys.stderr)
        measured.append(each)
        if options.save:
            write_rows("methods", merged(read_rows("methods"), [each]))
    print(table(measured))
