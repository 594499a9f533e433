"""Stages that several runs have in common are computed once."""

from collections.abc import Callable, Hashable
from typing import Any


class Stages:
    """Give one to several runs, and they share their splits, poisonings, victims and controls.

    A stage is a pure function of its settings, the stages before it and its seed, so sharing
    changes no result. Everything stays in memory for as long as this object does.
    """

    def __init__(self) -> None:
        self._clean: dict[Hashable, Any] = {}
        self._poisoned: dict[Hashable, Any] = {}

    def get[T](self, key: Hashable, compute: Callable[[], T], poisoned: bool) -> T:
        known = self._poisoned if poisoned else self._clean
        if key not in known:
            known[key] = compute()
        done: T = known[key]
        return done

    def forget_poisonings(self) -> None:
        """And all that was made from them. Splits and clean controls stay."""
        self._poisoned.clear()
