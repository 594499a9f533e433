"""Triggers that consult the attacker's surrogate about each sample."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, cast

from graphward.models.model import Model
from graphward.settings import Settings
from graphward.triggers.trigger import Trigger


class GuidedTrigger[S: Settings](Trigger):
    """It is saved with its surrogate."""

    settings_class: ClassVar[type[Settings]]

    def __init__(self, surrogate: Model, settings: S) -> None:
        super().__init__()
        self.surrogate = surrogate.requires_grad_(False)
        self.settings = settings

    def arguments(self) -> dict[str, Any]:
        return self.settings.plain()

    @classmethod
    def blank(cls, arguments: Mapping[str, Any], surrogate: Callable[[], Model]) -> Self:
        return cls(surrogate(), cast(S, cls.settings_class.parse("trigger", arguments)))
