"""The tables of docs/results-ward.md. Victims take turns over the cases."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean

from benchmarks import foreign, graph_study
from benchmarks.tables import Column, Table, markdown, metrics, name
from benchmarks.ward_measures import EXPORTS

SEEDS = 3
WARD = {"defense": "ward"}
NODES = {title: {"dataset": title.lower()} | WARD for title in ("Cora", "CiteSeer", "PubMed", "CS")}
GRAPHS = {title: run | WARD for title, run in graph_study.DATA.items()}
VICTIMS = ("gcn", "gat", "gin")
NODE_ATTACKS = (
    "erba", "sba", "eba", "eba-c", "cgba", "ecgba", "gta", "gta-c", "ugba", "ugba-c", "dpgba",
    "dpgba-c",
)  # fmt: skip
GRAPH_CASES = {
    "AIDS": "gba gin, mia gcn, gta gin, trap gcn, ba-logic gcn",
    "PROTEINS": "gba gin, mia gcn, gta gin, trap gin, erba gin, ops-gfs gat, uat-u gcn,"
    " ba-logic gcn",
    "NCI1": "gba gin, gta gcn, sclba gin",
}
CLEAN = (
    "Cora", "CiteSeer", "PubMed", "CS", "Physics", "chameleon", "squirrel", "Amherst41", "MUTAG",
    "ENZYMES", "PROTEINS", "AIDS", "NCI1", *EXPORTS,
)  # fmt: skip
COSTS = metrics("cad", "target_recall", "target_recall_clean_model")
OUTCOME = metrics("base_rate", "asr_undefended", "asr", "excess_removed") | COSTS


def table(heading, cases, columns=OUTCOME):
    """A case is its dataset's title, a label, and a run."""
    rows = {(data, label, run["model"].upper()): run for data, label, run in cases}
    return Table(("Data", heading, "Victim"), rows, columns, SEEDS)


def in_turn(datasets, choices):
    for shift, (title, data) in enumerate(datasets.items()):
        victims = cycle(VICTIMS[shift % 3 :] + VICTIMS[: shift % 3])
        for label, run in choices.items():
            yield title, label, data | {"model": next(victims)} | run


def attacks(*names):
    return {f"`{each}`": {"attack": each} for each in names}


def only(*titles):
    return {title: NODES[title] for title in titles}


@dataclass(frozen=True)
class Tally:
    """Figures that are counted over all the cells of each row's runs."""

    heading: str
    rows: dict[str, list[dict]]
    columns: dict[str, Callable[[list[dict]], str]]

    def cells(self):
        return ((run, seed) for runs in self.rows.values() for run in runs for seed in range(SEEDS))

    def render(self, stored):
        rows = []
        for label, runs in self.rows.items():
            cells = [stored[name(run), seed] | run for run in runs for seed in range(SEEDS)]
            rows.append([label, *(figure(cells) for figure in self.columns.values())])
        return markdown([self.heading, *self.columns], rows, 1)


def count(key, value, distinct=("run", "seed")):
    def figure(cells):
        known = {tuple(c[each] for each in distinct): c[key] for c in cells if c.get(key)}
        return f"{Counter(known.values())[value]} of {len(known)}" if known else "–"

    return figure


def mean(key, where=None, scale=100):
    def figure(cells):
        values = [float(c[key]) for c in cells if c.get(key) and c.get(where or key)]
        return f"{scale * fmean(values):z.1f}" if values else "–"

    return figure


NORMS = {str(n): {"attack": "ba-logic", "threat.max_norm": n} for n in (1, 3, "inf")}
LINKS = {title: run | {"task": "link"} for title, run in only("Cora", "CiteSeer").items()}
ADAPTIVE = {"attack": "adaptive"}
BEYOND = {
    "and the host's own row": ADAPTIVE | {"attack.host_row": True, "model": "gcn"},
    "of 5 nodes": ADAPTIVE | {"threat.trigger_size": 5, "model": "gcn"},
}
BEYOND["of 5 nodes, with `defense.piece=5`"] = BEYOND["of 5 nodes"] | {"defense.piece": 5}
TABLES = {
    "ward-ba-logic": table("Norm limit", in_turn(NODES, NORMS)),
    "ward-nodes": table("Attack", in_turn(only("CiteSeer", "PubMed"), attacks(*NODE_ATTACKS))),
    "ward-adaptive": table(
        "Trigger",
        [
            *in_turn(NODES, {"of 3 nodes": ADAPTIVE}),
            *in_turn(only("Cora", "PubMed"), BEYOND),
            *(
                (title, "searched", GRAPHS[title] | ADAPTIVE | {"model": "gcn"})
                for title in ("AIDS", "PROTEINS")
            ),
        ],
        metrics("base_rate", "asr_undefended", "asr", "asr_real_neighbour", "cad"),
    ),
    "ward-graphs": table(
        "Attack",
        (
            (title, f"`{attack}`", GRAPHS[title] | {"attack": attack, "model": model})
            for title, cases in GRAPH_CASES.items()
            for attack, model in map(str.split, cases.split(","))
        ),
    ),
    "ward-links": table(
        "Attack",
        in_turn(LINKS, attacks("ba-logic", "sntba", "lb", "pso-lb")),
        metrics("base_rate", "asr_undefended", "asr", "excess_removed", "cad", "auc")
        | {"`auc`, clean": Column("auc", ({"attack": None, "defense": None},))},
    ),
}


def runs(key, dataset=None):
    return [run for labels, run in TABLES[key].rows.items() if dataset in (None, labels[0])]


FAMILIES = {
    "Nodes": runs("ward-ba-logic") + runs("ward-nodes"),
    "Links": runs("ward-links"),
    "Graphs": runs("ward-graphs"),
    **{f"– {title}": runs("ward-graphs", title) for title in GRAPHS},
}
NAMED = {"Precision": mean("scan_precision"), "Recall": mean("scan_recall")}
VERDICTS = {f"`{each}`": count("verdict", each) for each in ("backdoored", "inconclusive", "clean")}
TABLES |= {
    "ward-summary": Tally(
        "Where the attack works",
        FAMILIES,
        {
            "`excess_removed`": mean("excess_removed", "verdict"),
            "`cad`": mean("cad", "verdict"),
            "`scan`: `backdoored`, right class": count("verdict", "backdoored"),
            "`scan`: `clean`": count("verdict", "clean"),
            **NAMED,
        },
    ),
    "ward-checkpoints": Tally(
        "Models",
        {key: FAMILIES[key] for key in ("Nodes", "Graphs")},
        {
            "Backdoored ones caught": count("victim_verdict", "backdoored"),
            "Clean ones accused": count("twin_verdict", "backdoored", ("dataset", "model", "seed")),
        },
    ),
    "ward-clean": Tally(
        "Data",
        {title[0].upper() + title[1:]: [{"dataset": title, "repair": True}] for title in CLEAN}
        | {"**All**": [{"dataset": title, "repair": True} for title in CLEAN]},
        VERDICTS | {"Records changed": mean("changes", scale=1), "Accuracy lost": mean("cad")},
    ),
    "ward-foreign": Tally(
        "Planted",
        {
            planted: [{"dataset": dataset, "planted": planted} for dataset in datasets]
            for kinds, datasets in (
                (foreign.ON_NODES, ("citeseer", "Amherst41")),
                (foreign.ON_GRAPHS, ("ENZYMES",)),
            )
            for planted in kinds
        },
        VERDICTS | NAMED,
    ),
}
