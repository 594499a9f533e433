"""Triggers of the graph and link attacks come back from their files."""

import pytest
import torch

from graphward.attacks.lb import LB
from graphward.attacks.ops_gfs import OPSGFS
from graphward.attacks.sclba import SCLBA
from graphward.attacks.trap import TRAP
from graphward.attacks.uat import UATU
from graphward.experiments.keeping import keep
from graphward.saved.triggers import SavedTrigger, kind_of
from tests.builders import graph_trial, trial

SURROGATE = {"surrogate.hidden": 16, "surrogate.layers": 2, "train.epochs": 1}
TRIALS = {
    "flips": lambda: graph_trial(TRAP(confined=True), settings=SURROGATE),
    "type": lambda: graph_trial(SCLBA()),
    "wave": lambda: graph_trial(
        OPSGFS(share=None, explainer_steps=3), settings=SURROGATE | {"threat.max_norm": "inf"}
    ),
    "patch": lambda: graph_trial(UATU(steps=2, explainer_steps=3), settings=SURROGATE),
    "bridge": lambda: trial(LB(warmup=2, updates=1, wiring="searched"), task="link"),
}


@pytest.mark.parametrize("kind", TRIALS)
def test_a_restored_trigger_makes_the_same_edit(kind, tmp_path):
    run = TRIALS[kind]()
    live, probes = run.attacked[0].trigger, run.split.probes
    assert kind_of(live) == kind
    keep(run, tmp_path)
    restored = SavedTrigger.load(tmp_path).restore(tmp_path, probes, None)
    one, other = (probes.edited(trigger.edit(probes)) for trigger in (live, restored))
    assert torch.equal(one.x, other.x)
    assert torch.equal(one.edge_index, other.edge_index)
