"""The tables of docs/results-graph.md."""

from benchmarks.tables import Column, Table, metrics
from graphward.sweeps.presets import find_presets

SEEDS = 3
DATA = {
    "AIDS": {"dataset": "aids", "target": 1, "dataset.attributes": True},
    "PROTEINS": {"dataset": "proteins", "target": 1},
    "NCI1": {"dataset": "nci1"},
}
VICTIMS = {"GCN": {"model": "gcn"}, "GIN": {"model": "gin"}}
ATTACKS = {f"`{name}`": {"attack": name} for name in ("gba", "mia", "gta")}
TWO_ATTACKS = {name: ATTACKS[name] for name in ("`gba`", "`gta`")}
GSD = {"defense": "gsd-bd"}
LITERAL = {
    "defense.heads": "shared",
    "defense.margin": "hinge",
    "defense.teacher": "live",
    "defense.square": "sum",
    "defense.frozen": False,
    "defense.clip": None,
    "defense.supervisor": "largest",
}


def crossed(*axes):
    """Rows for every combination of the axes' labels."""
    rows = {(): {}}
    for axis in axes:
        rows = {(*k, label): run | more for k, run in rows.items() for label, more in axis.items()}
    return rows


def beside_paper(rows, metric):
    """With the GSD-BD paper's figure as one more label."""
    figures = [
        ({"model": preset.grids[0]["model"]} | where, figure)
        for preset in find_presets([f"gsd-bd/table-{n}" for n in (3, 4, 5)])
        for table in preset.reported
        for where, figure in table.figures()
        if table.metric == metric
    ]

    def reported(run):
        return next(f for where, f in figures if where.items() <= (run | GSD).items())

    return {(*labels, f"{reported(run):.1f}"): run for labels, run in rows.items()}


def under(runs, metric, **defense):
    return Column(metric, tuple(run | defense for run in runs))


CASES = crossed(DATA, VICTIMS, ATTACKS)
ON_AIDS = tuple(crossed({"": DATA["AIDS"]}, VICTIMS, ATTACKS).values())
RIVAL_CASES = crossed({k: DATA[k] | VICTIMS["GIN"] for k in ("AIDS", "PROTEINS")}, TWO_ATTACKS)
GSD_COLUMNS = {
    "`adr_all`": Column("adr_all", (GSD,)),
    "`excess_removed`": Column("excess_removed", (GSD,), interval=True),
    "`cad`": Column("cad", (GSD,)),
    "`target_recall`": Column("target_recall", (GSD,)),
    "Clean model's": Column("target_recall_clean_model", (GSD,)),
    "`fine-tune`: `excess_removed`": Column("excess_removed", ({"defense": "fine-tune"},)),
}
CASE_HEADINGS = ("Data", "Victim", "Attack")

GRAPH = {
    "graph-others": Table(
        ("Attack",),
        {
            (f"`{name}`",): DATA["PROTEINS"] | VICTIMS["GCN"] | {"attack": name}
            for name in ("trap", "gclba", "sclba", "ops-gfs", "uat-u", "uat-t")
        },
        metrics("asr", "asr_clean_model", "base_rate", "cad"),
        SEEDS,
    ),
    "graph-accuracy": Table(
        ("Data", "Victim", "Paper"),
        beside_paper(
            {k: run | ATTACKS["`gba`"] for k, run in crossed(DATA, VICTIMS).items()},
            "accuracy_clean_model",
        ),
        {"`accuracy_clean_model`": Column("accuracy_clean_model", interval=True)},
        SEEDS,
    ),
    "graph-proteins": Table(
        ("Victim",),
        crossed({name: DATA["PROTEINS"] | run | {"attack": None} for name, run in VICTIMS.items()}),
        {"`accuracy`": Column("accuracy", ({"train.weight_decay": 0.03},), interval=True)},
        SEEDS,
    ),
    "graph-attacks": Table(
        (*CASE_HEADINGS, "Paper's ASR"),
        beside_paper(CASES, "asr_all"),
        metrics("asr_all", "asr", "asr_clean_model", "base_rate", "cad"),
        SEEDS,
    ),
    "graph-ba-logic": Table(
        ("Data", "Victim"),
        crossed(
            {"MUTAG": {"dataset": "mutag"}} | {k: DATA[k] for k in ("PROTEINS", "NCI1")}, VICTIMS
        ),
        metrics("asr", "asr_clean_model", "base_rate", "cad"),
        SEEDS,
    ),
    "graph-gsd": Table(
        (*CASE_HEADINGS, "Paper's ADR"), beside_paper(CASES, "adr_all"), GSD_COLUMNS, SEEDS
    ),
    "graph-filter": Table(
        ("Data", "Attack"),
        crossed(DATA, ATTACKS),
        {
            f"`{name}`": under(VICTIMS.values(), name, **GSD)
            for name in (
                *("detection_auc", "detection_precision", "detection_recall"),
                *("screen_accuracy", "screen_precision", "screen_recall", "screen_f1"),
            )
        },
        SEEDS,
    ),
    "graph-readings": Table(
        ("Reading",),
        {
            (label,): GSD | {"dataset": "aids"} | change
            for label, change in {
                "**default**": {},
                "`weight=0` (no distillation)": {"defense.weight": 0},
                "`weight=0.01`": {"defense.weight": 0.01},
                "`significance=0.1`": {"defense.significance": 0.1},
                **{
                    f"`{key.removeprefix('defense.')}={str(value).lower()}`": {key: value}
                    for key, value in LITERAL.items()
                },
                "the last seven together": LITERAL,
                "those and `draws=all` (literal)": LITERAL | {"defense.draws": "all"},
            }.items()
        },
        {f"`{name}`": under(ON_AIDS, name) for name in ("excess_removed", "cad", "target_recall")},
        SEEDS,
    ),
    "graph-rivals": Table(
        ("Defense",),
        {
            (f"`{name}`",): {"defense": name}
            for name in (
                *("gsd-bd", "fine-tune", "fine-prune", "exp-bd"),
                *("dmgnn", "prune", "prune-ld", "subsample"),
            )
        },
        {
            **{", ".join(k): Column("excess_removed", (run,)) for k, run in RIVAL_CASES.items()},
            **{f"`{m}`": under(RIVAL_CASES.values(), m) for m in ("cad", "target_recall")},
        },
        SEEDS,
    ),
}

LINK = {
    "link": Table(
        ("Data", "Victim"),
        crossed({"Cora": {"dataset": "cora", "task": "link"}}, VICTIMS | {"GAT": {"model": "gat"}}),
        metrics("asr", "asr_clean_model", "base_rate", "accuracy", "auc", "cad"),
        5,
    ),
    "link-attacks": Table(
        ("Attack", "Labels"),
        crossed(
            {
                f"`{name}`": {"dataset": "cora", "task": "link", "attack": name}
                for name in ("sntba", "lb", "pso-lb")
            },
            {labels: {"attack.labels": labels} for labels in ("dirty", "clean")},
        ),
        metrics("asr", "asr_clean_model", "base_rate", "auc", "cad"),
        SEEDS,
    ),
}
