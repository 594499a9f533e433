"""Refuse work that cannot fit, before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

from graphward.errors import InputError

CGROUP = Path("/sys/fs/cgroup/memory.max")


def capacity(device: torch.device) -> int:
    """All that there is, and not what is free, so that the answer is the same at any time."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):
        return min(total, int(CGROUP.read_text()))
    return total


def require(size: float, device: torch.device, what: str, advice: str) -> None:
    if size > (room := capacity(device)):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB, and {device} has {room / 1e9:,.1f}. {advice}"
        )
