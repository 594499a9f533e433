import random

import numpy as np
import pytest
import torch

from graphward.training.adam import Adam
from graphward.training.seeds import seeded
from graphward.training.trainer import cross_entropy
from tests.builders import trial


def draws():
    return torch.rand(1).item(), np.random.rand(), random.random()


def test_adam_equals_pytorchs_even_when_gradients_arrive_transposed():
    ours = torch.randn(4, 3, requires_grad=True)
    theirs, x = ours.detach().clone().requires_grad_(), torch.randn(4, 5)
    optimiser, reference = (
        Adam([ours], 0.1, 0.01),
        torch.optim.Adam([theirs], 0.1, weight_decay=0.01),
    )
    for _ in range(5):
        optimiser.descend((ours.T @ x).sin().sum())
        reference.zero_grad()
        (theirs.T @ x).sin().sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_cross_entropy_equals_pytorchs():
    logits, y = torch.randn(9, 4), torch.randint(4, (9,))
    torch.testing.assert_close(
        cross_entropy(logits, y), torch.nn.functional.cross_entropy(logits, y)
    )


def test_each_seed_and_stage_has_its_own_repeatable_stream():
    seen = []
    for key in [(0, "attack"), (0, "attack"), (1, "attack"), (0, "train")]:
        with seeded(*key):
            seen.append(draws())
    assert seen[0] == seen[1]
    assert len({value for row in seen for value in row}) == 9


def test_the_callers_streams_go_on_undisturbed():
    with seeded(0, "caller"):
        expected = draws()
    with seeded(0, "caller"):
        with seeded(1, "other"):
            draws()
        assert draws() == expected


@pytest.mark.parametrize("model", ["gcn", "gat", "gin"])
def test_every_model_learns_digits(model):
    assert trial(model=model, data="digits").values["accuracy"] > 0.93


def test_a_diverged_model_is_an_error_and_not_a_result():
    with pytest.raises(FloatingPointError, match="diverged"):
        _ = trial(model="gin", settings={"train.learning_rate": 1e30}).victim
