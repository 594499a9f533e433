"""The result of an experiment."""

from typing import Any

from graphward.data.dataset import Label
from graphward.evaluation.intervals import Estimate
from graphward.storage import Document

Hosts = list[Label | list[Label]]
"""The user's own id of each poisoned node or graph, or the two ids of each poisoned pair."""


class Result(Document):
    stem = "result"

    settings: dict[str, Any]
    """Everything needed to run it again."""
    warnings: list[str]
    """Reasons not to trust it."""
    summary: list[str]
    """What it means, in words."""
    metrics: dict[str, Estimate]
    seconds: dict[str, float]
    """Wall time of each stage, summed over seeds."""
    hosts: dict[int, Hosts] | None = None
    """Each seed's hosts. `None` without an attack, and in a file that does not record them."""
