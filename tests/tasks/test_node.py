import pytest
import torch

from graphward.data.dataset import Dataset
from graphward.errors import InputError
from graphward.tasks import TASKS
from graphward.tasks.split import SplitSettings
from tests.builders import trial

NODE = TASKS["node"]


def original(samples):
    return set(samples.graph.ids[samples.anchors.nodes].tolist())


def split_of(labels):
    dataset = Dataset.of(
        "t", torch.ones(len(labels), 2), torch.zeros(2, 0).long(), torch.tensor(labels)
    )
    return NODE.split(dataset, SplitSettings(**NODE.defaults["split"]), torch.device("cpu"))


def test_the_split_follows_the_protocol():
    split = trial(settings={"split.trusted": 0.05}).split
    parts = [split.train.labelled, split.validation, split.trusted, split.test, split.probes]
    assert [len(part) for part in parts] == [100, 40, 20, 100, 100]
    assert len(set.union(*map(original, parts))) == 360
    assert split.train.graph.nodes == 200
    assert not set(split.train.graph.ids.tolist()) & (original(split.test) | original(split.probes))
    assert original(split.train[split.reserved]) == original(split.validation) | original(
        split.trusted
    )


def test_seeds_give_different_splits():
    assert original(trial(seed=0).split.test) != original(trial(seed=1).split.test)


def test_a_rare_class_is_always_in_training_and_unlabelled_nodes_are_never_tested():
    for _ in range(10):
        split = split_of([0] * 2 + [1] * 98 + [-1] * 50)
        assert (split.train.y == 0).any()
        assert min(split.test.y.min(), split.probes.y.min()) >= 0
        assert split.train.graph.nodes == 100


def test_too_few_labels_are_refused():
    with pytest.raises(InputError, match="3 labelled samples leave 1 for training"):
        split_of([0, 1, 0, -1])


def test_the_default_budget_is_two_fifths_of_the_target_class_and_at_most_100():
    assert NODE.default_budget(split_of([0, 1] * 200).train, 0) == 20
    assert NODE.default_budget(split_of([0, 1] * 2000).train, 0) == 100
