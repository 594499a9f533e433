"""Draw a small graph."""

from collections.abc import Sequence
from typing import Any

import networkx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from graphward.reports.plot import GREY


def draw_edges(panel: Axes, nodes: int, edges: Sequence[tuple[int, int]]) -> NDArray[Any]:
    """Returns each node's place, for the caller to draw the nodes."""
    graph = networkx.empty_graph(nodes)
    graph.add_edges_from(edges)
    parts = list(networkx.connected_components(graph))
    # Ties that are not drawn keep loose parts near the rest.
    graph.add_edges_from((min(parts[0]), min(part)) for part in parts[1:])
    places = np.array(list(networkx.kamada_kawai_layout(graph).values()))
    lines = [places[list(edge)] for edge in edges]
    panel.add_collection(LineCollection(lines, colors=GREY, linewidths=0.8, zorder=0))
    panel.margins(0.1)
    panel.set_axis_off()
    return places
