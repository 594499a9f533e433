"""A first experiment that needs no download."""

import os

from graphward.experiments.result import Result
from graphward.experiments.run import run
from graphward.progress import Progress


def demo(
    *,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Plant Ba-Logic in the bundled digits graph, train a GCN on it, and defend it by pruning."""
    return run(
        "digits", "ba-logic", "gcn", "prune", seeds=3, device=device, out=out, progress=progress
    )
