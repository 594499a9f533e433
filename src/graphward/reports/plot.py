"""A picture with its caption, drawn in the one style that every page shares."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#555555")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart."""
MARKERS = "osD^vP*Xph<>"
GREY = "#8a919a"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "figure.constrained_layout.use": True,
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def marker(number: int) -> str:
    return MARKERS[number % len(MARKERS)]


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = (5.2, 3.8)

    def svg(self) -> str:
        text = self._saved("svg", {"Date": None, "Creator": None, "Type": None, "Format": None})
        return "<svg" + text.decode().partition("<svg")[2]

    def pdf(self) -> bytes:
        return self._saved("pdf", {"CreationDate": None})

    def _saved(self, kind: str, metadata: dict[str, None]) -> bytes:
        style: Any = STYLE | {"svg.hashsalt": self.name}
        with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):  # rare glyphs
            self.draw(figure := Figure(figsize=self.size))
            figure.savefig(file := io.BytesIO(), format=kind, metadata=metadata)
        return file.getvalue()
