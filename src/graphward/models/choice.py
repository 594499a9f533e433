"""Whatever a user names as a model, as an architecture."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from graphward.models import MODELS
from graphward.models.model import Architecture
from graphward.models.own import OwnModule

ModelLike = str | Architecture | nn.Module | Callable[..., nn.Module]
"""A built-in name, `package.module:factory`, a factory, a module, or an `Architecture`."""


def choose_model(
    choice: ModelLike,
    task: str,
    settings: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
    section: str = "model",
) -> Architecture:
    if isinstance(choice, Architecture) or (isinstance(choice, str) and ":" not in choice):
        return MODELS.configure(choice, task, settings, defaults, section)
    return OwnModule.of(choice, settings, section)
