"""The result of an experiment."""

from typing import Any

from graphward.evaluation.intervals import Estimate
from graphward.storage import Document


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
