"""Measure the presets' cells that `results/` lacks: `python -m benchmarks.presets [PRESET ...]`.

Each preset's results are one small CSV file, from which the docs' pages are made. Delete a file to
measure it afresh.
"""

import argparse
import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import graphward as gw
from benchmarks.tables import read_rows, write_rows
from graphward.evaluation.metrics import PAPER
from graphward.reports.pivot import CONTROLS
from graphward.reports.section import Section
from graphward.reports.source import Source
from graphward.reports.tables import markdown
from graphward.sweeps.axes import AXES, Axes
from graphward.sweeps.grid import Grid
from graphward.sweeps.presets import all_presets, find_presets
from graphward.sweeps.rows import Row, swept

SEEDS = range(3)
ALWAYS_KEPT = ("asr", *CONTROLS, "accuracy", "cad", "target_recall", "target_recall_clean_model")


def numbered(paper, tables=(), figures=()):
    return [f"{paper}/table-{n}" for n in tables] + [f"{paper}/figure-{n}" for n in figures]


ba_logic, gsd_bd = partial(numbered, "ba-logic"), partial(numbered, "gsd-bd")
LEADERS = ["eba-c", "ugba-c", "dpgba-c", "ba-logic"]
PLAN = [
    (ba_logic([2, 3, 9, 11, 12, 16], [4, 6, 7, 8, 9, 11, 14]), {"dataset": "cora"}),
    (ba_logic([1, 3, 6, 9, 10, 16], [5, 7, 12, 13]), {"dataset": "pubmed"}),
    (ba_logic([4, 8]), {"dataset": ["mutag", "proteins"]}),
    (ba_logic([4]), {"dataset": "cora"}),
    (ba_logic([5]), {"dataset": ["chameleon", "squirrel"]}),
    (ba_logic([7, 14]), {"dataset": "pubmed"}),
    (ba_logic(figures=[10]), {"dataset": "pubmed", "model": "gcn", "attack": LEADERS}),
    (gsd_bd([3, 4, 6], [4, 5, 6, 7, 8]), {"dataset": "aids", "model": "gcn"}),
    (gsd_bd([3, 4, 6]), {"dataset": "proteins", "model": "gcn"}),
    (["matrix/node", "matrix/graph", "matrix/link"], {}),
    (gsd_bd([3, 5, 6]), {"dataset": "aids", "model": "gin"}),
    (gsd_bd([3, 5, 6]), {"dataset": "proteins", "model": "gin"}),
]
"""Presets that share their poisonings, and the part of them to measure."""


def digest(cell):
    """Of all its settings, so that a changed preset has no stored results."""
    return hashlib.sha256(repr([cell.labels, sorted(cell.given.items())]).encode()).hexdigest()[:8]


def stored(preset):
    """In the preset's own order."""
    lines = {}
    for line in read_rows(preset.name):
        lines.setdefault(line["settings"], []).append(line)
    (grid,) = Grid.of_presets([preset])
    return [
        Row(
            request.labels,
            request.given,
            int(line["seed"]),
            {name: float(line[name]) if line[name] else None for name in _kept(preset)},
            list(filter(None, line["warnings"].split("; "))),
        )
        for request in grid.requests
        for line in lines.get(digest(request), ())
    ]


def _kept(preset):
    shown = [name for table in preset.tables for name in table.metrics]
    tested = [n for c in preset.claims for n in (c.metric, c.minus) if isinstance(n, str)]
    return [n for n in dict.fromkeys([*ALWAYS_KEPT, *shown, *tested]) if not n.startswith(PAPER)]


def collect(folder):
    """Add a sweep's finished cells to the stored results."""
    for preset, found in Source.of(folder).parts:
        (grid,) = Grid.of_presets([preset])
        order = {digest(request): n for n, request in enumerate(grid.requests)}
        rows = {
            (order[digest(row)], row.seed): row
            for row in (*stored(preset), *found)
            if digest(row) in order
        }
        axes = [*AXES, *swept(grid.requests)]
        write_rows(preset.name, [_line(rows[key], axes, _kept(preset)) for key in sorted(rows)])


def _line(row, axes, metrics):
    values = {name: row.metrics.get(name) for name in metrics}
    return {
        **{axis: row.value(axis) for axis in axes},
        "seed": row.seed,
        **{name: "" if value is None else round(value, 4) for name, value in values.items()},
        "settings": digest(row),
        "warnings": "; ".join(row.warnings),
    }


def lacking(preset, part):
    """The seeds on which some cell of that part is not stored."""
    (grid,) = Grid.of_presets([preset], Axes.of(part))
    done = {(digest(row), row.seed) for row in stored(preset)}
    return {s for request in grid.requests for s in SEEDS if (digest(request), s) not in done}


def page(group):
    sections, empty = [], []
    for preset in find_presets(group):
        if rows := stored(preset):
            section = Section.of(rows, preset, {})
            part = f"Measured: {len(rows):,} of the preset's {preset.describe()['cells']:,} cells."
            if warned := sum(bool(row.warnings) for row in rows):
                part += f" With a warning, which the results' file gives: {warned}."
            sections.append(replace(section, notes=[part, *section.notes]))
        else:
            empty.append(f"`{preset.name}`")
    return f"Not measured: {', '.join(empty)}.\n\n" * bool(empty) + markdown(sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", metavar="PRESET", default=list(all_presets()))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("build/presets"), help="the sweeps' store")
    arguments = parser.parse_args()
    wanted = {preset.name for preset in find_presets(arguments.presets)}
    for names, part in PLAN:
        left = {name: lacking(all_presets()[name], part) for name in names if name in wanted}
        if chosen := [name for name, seeds in left.items() if seeds]:
            seeds = sorted(set().union(*left.values()))
            print(*chosen, part, flush=True)
            gw.bench(
                preset=chosen, seeds=seeds, out=arguments.out, workers=arguments.workers, **part
            )
            collect(arguments.out)
