"""Measure, find and remove backdoors in graph neural networks.

Names are imported on first use, so that importing the package does not import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphward.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'graphward' has no attribute '{name}'")
        return getattr(import_module("graphward.api"), name)

    def __dir__() -> list[str]:
        return import_module("graphward.api").__all__
