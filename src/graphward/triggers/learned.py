"""What every trigger that a network makes has in common."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from graphward.models.model import Model
from graphward.settings import Settings
from graphward.triggers.access import Access
from graphward.triggers.trigger import Trigger

Relay = Literal["training", "always", "never"]


class Pattern(NamedTuple):
    x: Tensor
    """`[samples × size, features]`."""
    edges: Tensor
    """`[samples, pairs]`, each 0 or 1."""


class Shape(Settings):
    size: PositiveInt
    width: PositiveInt
    views: PositiveInt
    """How many rows of each host it sees."""
    hidden: PositiveInt
    typical_norm: PositiveFloat
    max_norm: float = Field(gt=0, allow_inf_nan=True)
    relay: Relay

    @classmethod
    def of(cls, access: Access, hidden: int, relay: Relay = "never") -> Self:
        data = access.data
        _, views, width = data.task.host_rows(data[access.pool[:1]]).shape
        return cls(
            size=access.trigger_size,
            width=width,
            views=views,
            hidden=hidden,
            typical_norm=access.typical_norm,
            max_norm=access.max_norm,
            relay=relay if access.trigger_size > 1 else "never",
        )


class LearnedTrigger(Trigger):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape

    def arguments(self) -> dict[str, Any]:
        return self.shape.plain()

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> Self:
        return cls(Shape.parse("trigger", arguments))


def straight_through(soft: Tensor) -> Tensor:
    """0 or 1 going forward, and the identity going backward (Courbariaux et al. 2016)."""
    return (soft >= 0.5).to(soft.dtype) + (soft - soft.detach())
