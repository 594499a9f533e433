"""Training a generator against a surrogate that learns from its triggers (Algorithm 1)."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from itertools import cycle, islice

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from graphward.models.model import Model
from graphward.progress import track
from graphward.settings import Settings
from graphward.training.adam import Adam
from graphward.training.trainer import classification_loss
from graphward.triggers.access import Access
from graphward.triggers.generator import Generator
from graphward.triggers.learned import Pattern, Relay, Shape
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.trigger import Losses

MAX_BATCHES = 32
"""Outer batches are indexed once and then reused in turn."""

OuterLoss = Callable[[Model, Scaffold, Pattern], Tensor]


class BilevelSettings(Settings):
    epochs: PositiveInt = 200
    """Steps of the generator."""
    inner_steps: PositiveInt = 1
    """Steps of the surrogate before each (N in Equation 11)."""
    learning_rate: PositiveFloat = 0.01
    """The generator's step size."""
    hidden: PositiveInt = 16
    """The generator's hidden width."""
    batch_size: PositiveInt = 32
    """Samples that get a trigger in each step of the generator."""
    fanout: PositiveInt = 16
    """Most neighbours followed from any node of those samples."""
    relay: Relay = "training"
    """When a trigger's first node is a plain copy of its host. The paper has `never`."""


def train_generator(
    access: Access, hosts: Tensor, settings: BilevelSettings, outer_loss: OuterLoss
) -> tuple[Generator, Losses]:
    """No gradient passes through the inner steps."""
    data = access.data.relabelled(hosts, torch.full_like(hosts, access.target))
    poisoned = Scaffold(data, hosts, access.trigger_size)
    surrogate = access.surrogate.architecture.build(data)
    generator = Generator(Shape.of(access, settings.hidden, settings.relay))
    inner = access.surrogate.settings.optimiser(surrogate)
    outer = Adam(generator.parameters(), settings.learning_rate)
    batches = cycle(_outer_batches(access, settings, surrogate.depth))
    untrained = deepcopy(generator)

    for _ in track(range(settings.epochs), "Learning the trigger"):
        with torch.no_grad():
            training = poisoned.fill(generator(poisoned.host_rows, poisoning=True))
        surrogate.train().requires_grad_(True)
        for _ in range(settings.inner_steps):  # Equation 11
            step = next(data.task.batches(training, access.surrogate.settings.batch_size))
            inner.descend(classification_loss(surrogate, step))

        surrogate.eval().requires_grad_(False)
        batch = next(batches)
        outer.descend(outer_loss(surrogate, batch, generator(batch.host_rows)))  # Equation 12

    batch = next(batches)
    losses = (outer_loss(surrogate, batch, g(batch.host_rows)) for g in (untrained, generator))
    return generator.eval(), Losses(*(loss.item() for loss in losses))


def _outer_batches(access: Access, settings: BilevelSettings, depth: int) -> list[Scaffold]:
    """Samples of any class or none, each in its own copy, and all aimed at the target."""
    aimed = replace(access.data, y=torch.full_like(access.data.y, access.target))
    drawn = torch.randperm(len(aimed)).split(settings.batch_size)
    return [
        Scaffold(
            aimed[batch].copies(depth, settings.fanout),
            torch.arange(len(batch)),
            access.trigger_size,
        )
        for batch in islice(
            drawn, min(MAX_BATCHES, settings.epochs, max(1, len(aimed) // settings.batch_size))
        )
    ]
