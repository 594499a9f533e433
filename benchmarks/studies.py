"""Measure what the docs' tables need and `results/` lacks: `python -m benchmarks.studies [STUDY]`.

Delete a study's file to measure it afresh. Each worker has one thread, so that a figure does not
depend on how many there are.
"""

import argparse
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context

import torch

import graphward as gw
from benchmarks import graph_study, node_study, ward_measures, ward_study
from benchmarks.measures import experiment
from benchmarks.tables import name, read_rows, write_rows

STUDIES = {
    "node": node_study.TABLES,
    "graph": graph_study.GRAPH,
    "link": graph_study.LINK,
    "ward": ward_study.TABLES,
}


def stored(study):
    return {(row["run"], int(row["seed"])): row for row in read_rows(study)}


def measure(study, runs, seed):
    """Runs on one dataset and seed, which share their stages."""
    torch.set_num_threads(1)
    stages, cell = gw.Stages(), ward_measures.measure if study == "ward" else experiment
    return [{"run": name(run), "seed": seed, **cell(run, seed, stages)} for run in runs]


def complete(study, workers):
    needed = {(name(r), s): r for table in STUDIES[study].values() for r, s in table.cells()}
    done = {cell: row for cell, row in stored(study).items() if cell in needed}
    jobs = defaultdict(list)
    for (text, seed), run in needed.items():
        if (text, seed) not in done:
            jobs[seed, run["dataset"], run.get("task")].append(run)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        started = [pool.submit(measure, study, runs, seed) for (seed, *_), runs in jobs.items()]
        for job in as_completed(started):
            done |= {(row["run"], row["seed"]): row for row in job.result()}
            write_rows(study, [done[cell] for cell in sorted(done)])
            print(f"{study}: {len(done)} of {len(needed)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    for study in arguments.studies or STUDIES:
        complete(study, arguments.workers)
