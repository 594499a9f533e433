"""Run one piece of work in a fresh process, for its own time and peak memory."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    value: Any
    seconds: float
    """Without the imports."""
    peak: float
    idle: float
    """Gigabytes at most, and before the work began."""


def peak_memory():
    """Gigabytes. On Linux `getrusage` would start from the parent's peak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def apart(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work, *arguments):
    import graphward.api  # noqa: F401

    idle, start = peak_memory(), time.perf_counter()
    value = work(*arguments)
    return Cost(value, time.perf_counter() - start, peak_memory(), idle)
