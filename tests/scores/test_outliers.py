import pytest
import torch

from graphward.ops.features import Features
from graphward.scores.outliers import Autoencoder
from graphward.training.seeds import seeded


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.05, 0), (100, -20)])
def test_rows_that_mix_topics_are_outliers_though_no_longer_than_others(scale, shift):
    with seeded(100, "test"):
        x = torch.eye(4).repeat_interleave(15, dim=1).repeat(100, 1)
        x[:4] = x[:4, torch.randperm(60)]
        features = Features.of(x * scale + shift)
        errors = Autoencoder.fit(features).errors(features)
    assert errors.shape == (400,)
    assert errors[:4].min() > 1.5 * errors[4:].max()


def test_wide_features_do_not_widen_the_hidden_layers():
    with seeded(100, "test"):
        model = Autoencoder.fit(Features.of(torch.eye(8, 8415)), epochs=1)
    assert sum(p.numel() for p in model.parameters()) < 2.2e6
