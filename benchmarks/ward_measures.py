"""A cell of Ward's study: an experiment with its scans, a clean dataset, or a foreign backdoor."""

import os
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import torch

import graphward as gw
from benchmarks import foreign
from benchmarks.measures import experiment, split_settings
from graphward.audit.checkpoint import compared, trained_references
from graphward.audit.subject import Subject
from graphward.data.pyg import to_pyg
from graphward.evaluation.detection import detection
from graphward.evaluation.metrics import WORKS_GAIN
from graphward.experiments.plan import make_plan
from graphward.experiments.run import choose_target, with_budget
from graphward.experiments.trial import Trial
from graphward.settings import by_section
from graphward.training.seeds import seeded

TWITCH = "twitch_engb/musae_ENGB_"
EXPORTS = {
    "Cora (LINQS)": ("cora_linqs/cora.cites", {"nodes": "cora_linqs/cora.content", "label": -1}),
    "Twitch": (
        f"{TWITCH}edges.csv",
        {
            "nodes": f"{TWITCH}target.csv",
            "features": f"{TWITCH}features.json",
            "id": "new_id",
            "label": "mature",
        },
    ),
    "Quakers": (
        "quakers/quaker-edges.csv",
        {"nodes": "quakers/quaker-nodes.csv", "label": "gender"},
    ),
    "Political books": (
        "political_books/political-books-edges.csv",
        {"nodes": "political_books/political-books-nodes.csv", "label": "political_ideology"},
    ),
    "BBBP": ("bbbp/BBBP.csv", {"label": "p_np"}),
}
"""Under `exports/` in GRAPHWARD_DATA."""


def measure(run, seed, stages):
    if "planted" in run:
        return foreign_backdoor(run, seed)
    if "repair" in run:
        return clean_data(run["dataset"], seed)
    row = experiment(run, seed, stages)
    if run["attack"] in (None, "adaptive") or row["asr_undefended"] - row["base_rate"] < WORKS_GAIN:
        return row
    return row | scans(trial_of(run, seed, stages), run["model"])


def clean_data(name, seed):
    """`repair` gives the verdict that `scan` would."""
    data, options = EXPORTS.get(name, (name, {}))
    with chdir(Path(os.environ["GRAPHWARD_DATA"]) / "exports" if options else "."):
        report = gw.repair(data, seed=seed, **options).report
    cost = round(report.before.accuracy - report.after.accuracy, 4)
    return {"verdict": report.data.verdict, "changes": len(report.changes), "cad": cost}


def foreign_backdoor(run, seed):
    plant = (foreign.ON_NODES | foreign.ON_GRAPHS)[run["planted"]]
    data, planted = plant(gw.load(run["dataset"]), torch.Generator().manual_seed(seed))
    found = gw.scan(data, seed=seed)
    hits = len({each.id for each in found.suspects} & set(planted.tolist()))
    return {
        "verdict": found.verdict if found.target_class in (0, None) else "wrong class",
        "scan_precision": round(hits / len(found.suspects), 4) if found.suspects else "",
        "scan_recall": round(hits / len(planted), 4),
    }


def trial_of(run, seed, stages):
    options, settings = split_settings(run)
    sections = with_budget(by_section(settings), options.get("budget"))
    choices = (options.get(key) for key in ("dataset", "task", "attack", "model"))
    plan = make_plan(*choices, None, None, sections | {"defense": {}}, "cpu")
    dataset = plan.data.load(plan.task.name)
    label = choose_target(plan.task, dataset, options.get("target"))
    return Trial(plan, dataset, plan.task.classes(dataset).index(label), seed, stages)


def scans(trial, model):
    """Of the poisoned data alone; and of the victim, and its clean twin, beside the clean data."""
    task, label = trial.plan.task, trial.plan.task.classes(trial.dataset)[trial.target]
    data = to_pyg(task.as_dataset(trial.training_data, trial.dataset))
    found = gw.scan(data, task=task.name, seed=trial.seed)
    named = {each.id for each in found.suspects}
    suspects = torch.tensor([name in named for name in data.ids])
    order = torch.arange(len(suspects))
    rates = detection(gw.Defended(trial.victim, suspects=suspects), order, trial.attacked[1])
    row = {
        "verdict": found.verdict if found.target_class in (label, None) else "wrong class",
        **{
            f"scan_{key}": "" if (rate := rates[f"detection_{key}"]) is None else round(rate, 4)
            for key in ("precision", "recall")
        },
    }
    if task.arity > 1:
        return row

    def references():
        clean = to_pyg(task.as_dataset(trial.split.train, trial.dataset))
        subject = Subject.of(clean, model, None, None, None, None, {}, trial.seed, "cpu")
        with seeded(trial.seed, "references"):
            return subject, list(trained_references(subject, order[:0]))

    subject, trained = trial.stages.get(("references", model), references, False)
    for key, given in (("victim_verdict", trial.victim), ("twin_verdict", trial.clean_model)):
        row[key] = compared(replace(subject, given=given), trained).verdict
    return row
