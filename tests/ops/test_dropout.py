import pytest
import torch

from graphward.ops.dropout import Dropout


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_each_element_is_dropped_at_the_rate_and_independently(rate):
    dropout = Dropout(rate)
    draws = torch.stack([dropout(torch.ones(4, 5)).flatten() for _ in range(4000)])
    assert ((draws == 0).float().mean(dim=0) - rate).abs().max() < 0.04
    assert draws.mean() == pytest.approx(1, abs=0.02)
    assert (torch.corrcoef(draws.T) - torch.eye(20)).abs().max() < 0.08


def test_it_does_nothing_in_evaluation():
    h = torch.randn(3, 3)
    assert torch.equal(Dropout(0.5).eval()(h), h)
