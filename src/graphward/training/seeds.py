"""Each stage draws from its own stream of random numbers, and leaves the caller's untouched."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from graphward.errors import InputError

CPU = torch.device("cpu")


@contextmanager
def seeded(seed: int, stage: str, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch, NumPy and `random`, and create tensors on `device`, within the block."""
    value = zlib.crc32(f"{seed}/{stage}".encode())
    states = random.getstate(), np.random.get_state()
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device]), nullcontext() if on_cpu else device:
        random.seed(value)
        np.random.seed(value)
        torch.default_generator.manual_seed(value)
        if not on_cpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(value)
        try:
            with torch.enable_grad():
                yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def find_device(name: str) -> torch.device:
    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    available = ["cpu", *(["cuda"] if cards else []), *cards]
    if name.lower() not in available:
        raise InputError(f'device "{name}" is not available. Choose from: {", ".join(available)}.')
    return torch.device(name.lower())
