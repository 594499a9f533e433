"""Progress reports. The library calls back; only the command line draws."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, int, int], None]
"""Called with a loop's label, its finished steps and its total: first at 0, last at the total."""

_listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Progress | None) -> Iterator[None]:
    """Send the progress of every tracked loop in this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track[T](steps: Sequence[T], label: str) -> Iterator[T]:
    listener = _listener.get() or (lambda *_: None)
    for done, step in enumerate(steps):
        listener(label, done, len(steps))
        yield step
    listener(label, len(steps), len(steps))
