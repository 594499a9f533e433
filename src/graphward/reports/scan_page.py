"""The page of a scan: its verdicts, its evidence and its suspects."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from graphward.reports.drawing import draw_edges
from graphward.reports.page import render
from graphward.reports.plot import GREY, Plot, colour
from graphward.saved.audits import Drawing, Graft, Scan

LISTED = 200
GRAFTS = 8
LABEL = 24
ROLES = {"suspect": ("D", colour(1)), "host": ("s", colour(0)), "other": ("o", GREY)}


def scan_page(scan: Scan) -> str:
    drawings = [
        Plot(f"suspect-{number}", f"Around the suspect {each.id}.", partial(_drawn, each), (5.2, 3))
        for number, each in enumerate(scan.drawings)
    ]
    return render(
        "scan.html", scan=scan, plots=list(_evidence(scan)), drawings=drawings, listed=LISTED
    )


def _evidence(scan: Scan) -> Iterator[Plot]:
    parts = (
        ("data", scan.data, "on a model that was trained on the data"),
        ("model", scan.model, "on the given model"),
    )
    for name, judgement, where in parts:
        if judgement and (grafts := judgement.grafts[:GRAFTS]):
            caption = f"Samples of other classes that a trigger sends to each class, {where}."
            size = 5.2, 1.3 + 0.5 * len(grafts)
            yield Plot(f"grafts-{name}", caption, partial(_grafts, grafts), size)


def _grafts(grafts: list[Graft], figure: Figure) -> None:
    panel, places = figure.subplots(), np.arange(len(grafts))
    series = (
        ("with the trigger", [graft.rate for graft in grafts], colour(1), -0.2),
        (grafts[0].control_is, [graft.control for graft in grafts], GREY, 0.2),
    )
    for label, rates, shade, shift in series:
        bars = panel.barh(places + shift, rates, 0.38, color=shade, label=label)
        panel.bar_label(bars, fmt="{:.0%}", padding=3)
    panel.set_yticks(places, [str(graft.target_class)[:LABEL] for graft in grafts])
    panel.set(xlim=(0, 1.1), ylim=(len(grafts) - 0.4, -0.6), ylabel="class")
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2)


def _drawn(drawing: Drawing, figure: Figure) -> None:
    panel, roles = figure.subplots(), np.array(drawing.roles)
    places = draw_edges(panel, len(roles), drawing.edges)
    for role, (shape, shade) in ROLES.items():
        if role in drawing.roles:
            x, y = places[roles == role].T
            panel.scatter(x, y, s=40 if role == "other" else 70, c=shade, marker=shape, label=role)
    figure.legend(loc="outside lower center", ncols=3)
