"""A metric over seeds."""

import statistics
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict
from scipy.special import stdtrit

from graphward.evaluation.metrics import Metric


class Estimate(BaseModel):
    model_config = ConfigDict(frozen=True)

    mean: float | None
    """Over the seeds where the metric is defined."""
    ci95: tuple[float, float] | None
    """The t interval, clipped to the metric's range. It needs two such seeds."""
    values: list[float | None]

    @classmethod
    def of(cls, values: Sequence[float | None], metric: Metric) -> Self:
        known = [value for value in values if value is not None]
        mean, interval = statistics.fmean(known) if known else None, None
        if mean is not None and len(known) > 1:
            radius = stdtrit(len(known) - 1, 0.975) * statistics.stdev(known) / len(known) ** 0.5
            interval = max(metric.low, mean - radius), min(metric.high, mean + radius)
        return cls(mean=mean, ci95=interval, values=list(values))
