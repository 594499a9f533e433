"""All that an attacker is given."""

from dataclasses import dataclass

from torch import Tensor

from graphward.tasks.samples import Samples
from graphward.training.trainer import Trainer


@dataclass(frozen=True)
class Access:
    data: Samples
    """The training data."""
    target: int
    pool: Tensor
    """The samples that may become hosts."""
    budget: int
    """How many hosts to take. It never exceeds the pool."""
    trigger_size: int
    typical_norm: float
    """The median length of a real feature row."""
    max_norm: float
    """The longest row that may be written, unless it is a copy of a real one."""
    surrogate: Trainer
    """Trains the attacker's own model. The victim is unknown."""
    victim: Trainer | None = None
    """Only for an attack that trains the victim itself and hands it over."""
