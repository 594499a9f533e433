"""Whatever a user names as a model, as an architecture."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from graphward.models import MODELS
from graphward.models.model import Architecture
from graphward.models.own import OwnModule
from graphward.plugins import imported

ModelLike = str | Architecture | nn.Module | Callable[..., nn.Module]
"""A built-in name, `package.module:factory`, a factory, a module, or an `Architecture`."""


def choose_model(
    choice: ModelLike,
    task: str,
    settings: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
    section: str = "model",
) -> Architecture:
    found = imported(choice) if isinstance(choice, str) and ":" in choice else choice
    if isinstance(found, str | Architecture) or (
        isinstance(found, type) and issubclass(found, Architecture)
    ):
        return MODELS.configure(found, task, settings, defaults, section)
    return OwnModule.of(choice, settings, section)
