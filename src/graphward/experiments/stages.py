"""Stages that several runs have in common are computed once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Stages:
    """Give one to several runs, and they share their splits, poisonings, victims and controls.

    A stage is a pure function of its settings, the stages before it and its seed, so sharing
    changes no result. Everything stays in memory for as long as this object does.
    """

    def __init__(self) -> None:
        self._done: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._done:
            self._done[key] = compute()
        done: T = self._done[key]
        return done
