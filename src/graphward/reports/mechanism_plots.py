"""Pictures of how a backdoor works."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from graphward.evaluation.mechanism import Mechanism, Neighbourhood
from graphward.reports.drawing import draw_edges
from graphward.reports.plot import Plot, colour, marker

TITLES = {"saliency": "saliency", "gnnexplainer": "GNNExplainer"}
SHAPES = {"host": ("s", "black"), "trigger": ("D", colour(1)), "other": ("o", "#8a919a")}


def mechanism_plots(found: Mechanism) -> Iterator[Plot]:
    for explainer, title in TITLES.items():
        yield Plot(
            f"neighbourhood-{explainer}",
            f"A poisoned training sample. Darker nodes matter more to the victim, by {title}.",
            partial(_neighbourhood, found.neighbourhood, explainer),
        )
    yield Plot(
        "irt",
        "The important rate of triggers (IRT): the share of trigger nodes among each host's most"
        " important nodes. Poisoning that works moves it to the right.",
        partial(_irt, found.irt),
    )
    if found.margins:
        yield Plot(
            "margins",
            "GSD-BD's margin at each layer: the target's lead on triggered test graphs, and the"
            " true class's on clean ones. Shallow layers are read through probes.",
            partial(_margins, found.margins),
        )


def _neighbourhood(drawn: Neighbourhood, explainer: str, figure: Figure) -> None:
    panel = figure.subplots()
    places = draw_edges(panel, len(drawn.roles), drawn.edges)
    weights, roles = np.array(drawn.importance[explainer]), np.array(drawn.roles)
    largest = weights.max() if explainer == "saliency" else 1
    present = {role: shape for role, shape in SHAPES.items() if role in drawn.roles}
    for role, (shape, edge) in present.items():
        x, y = places[roles == role].T
        dots = panel.scatter(
            x, y, s=110, c=weights[roles == role], marker=shape, cmap="Blues",
            edgecolors=edge, linewidths=1.6, vmin=0, vmax=largest,
        )  # fmt: skip
    bar = figure.colorbar(dots, shrink=0.7, label=TITLES[explainer])
    bar.solids.set_rasterized(False)  # type: ignore[union-attr]
    bar.solids.set_edgecolor("face")  # type: ignore[union-attr]
    handles = [
        Line2D([], [], ls="", marker=m, mec=edge, mfc="white") for m, edge in present.values()
    ]
    figure.legend(handles, list(present), loc="outside lower center", ncols=3)


def _irt(shares: dict[str, dict[str, list[float]]], figure: Figure) -> None:
    panels = figure.subplots(1, len(shares), sharey=True)
    levels = np.unique([v for each in shares.values() for hosts in each.values() for v in hosts])
    for panel, (explainer, models) in zip(panels, shares.items(), strict=True):
        for number, (name, hosts) in enumerate(models.items()):
            heights = (levels[:, None] == hosts).mean(axis=1)
            places = np.arange(len(levels)) + 0.4 * number - 0.2
            panel.bar(places, heights, 0.38, color=colour(number), label=name)
        panel.set_xticks(range(len(levels)), [f"{level:.0%}" for level in levels])
        panel.set(title=TITLES.get(explainer), xlabel="IRT")
    panels[0].set_ylabel("hosts")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _margins(margins: dict[str, dict[str, list[float]]], figure: Figure) -> None:
    panels = figure.subplots(1, len(margins), sharey=True)
    for panel, (kind, models) in zip(panels, margins.items(), strict=True):
        for number, (name, values) in enumerate(models.items()):
            layers = range(1, len(values) + 1)
            panel.plot(layers, values, color=colour(number), marker=marker(number), label=name)
        panel.axhline(0, color="black", linewidth=0.5)
        panel.set(title=f"{kind} graphs", xlabel="layer", xticks=layers)
    panels[0].set_ylabel("mean margin")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
