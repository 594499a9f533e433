"""Ward on collections of graphs."""

from functools import cache, partial

import pytest
import torch

from benchmarks import foreign
from graphward.data.pyg import to_pyg
from graphward.data.sources import locate
from graphward.defenses.ward.graphs import GraphWard
from graphward.defenses.ward.labels import label_doubt
from graphward.defenses.ward.motifs import planted_motifs
from graphward.defenses.ward.tampering import changes, distinct_rows, tampered
from graphward.tasks import TASKS
from tests.builders import chains, edge_set, graph_trial

STEPS = 150


def everything(data):
    return TASKS["graph"].everything(locate(data, {}).load("graph"))


@cache
def defended(attack):
    return graph_trial(attack, defense="ward", settings={"defense.steps": STEPS})


@pytest.mark.parametrize("attack", ["gba", "sclba"])
def test_it_names_the_poisoned_graphs(attack):
    values = defended(attack).values
    assert min(values["detection_precision"], values["detection_recall"]) > 0.8


def test_it_removes_a_backdoor_and_keeps_the_accuracy():
    values = defended("gba").values
    assert values["asr_undefended"] > 0.6
    assert values["excess_removed"] > 0.85
    assert values["cad"] < 0.04


def test_clean_graphs_have_no_finding():
    data = TASKS["graph"].everything(chains())
    assert GraphWard(steps=STEPS).examine(data, data[torch.arange(0)]).findings == []


def test_the_guard_blanks_a_foreign_row_and_leaves_its_input_alone():
    run = defended("gba")
    test, guard = run.split.test, run.defended[0].guard
    x = test.x.clone()
    x[test.anchors.first] += 0.3
    changed = (guard(test.on(test.graph.of(x, test.edge_index))).x != x).any(dim=1)
    assert changed[test.anchors.first].float().mean() > 0.9
    assert (guard(test).x != test.x).any(dim=1).float().mean() < 0.02


def test_an_appended_part_is_found_by_its_copies():
    planting = partial(foreign.appended, shape="ring", kind="mixed")
    data, hosts = planting(to_pyg(chains()), torch.Generator().manual_seed(0))
    findings = list(planted_motifs(everything(data)))
    assert {tuple(finding.carriers.tolist()) for finding in findings} == {
        tuple(sorted(hosts.tolist()))
    }
    assert findings[0].specimens[0].edges.sum() == 5


def test_changed_labels_are_doubted():
    data = TASKS["graph"].everything(chains())
    flipped = torch.arange(0, 300, 15)
    doubt = label_doubt(data.relabelled(flipped, 1 - data.y[flipped]))
    assert doubt[flipped].median() > 0.5 > -0.4 > doubt.median()


def test_tampering_keeps_to_the_chosen_graphs_and_is_recorded_exactly():
    data = TASKS["graph"].everything(chains())
    chosen = torch.arange(len(data)) % 2 == 0
    after = tampered(data, chosen, distinct_rows(data.x))
    rows, pairs = changes(data.graph, after.graph).tensor_split([after.graph.nodes])
    added = {pair for pair in edge_set(after.graph) - edge_set(data.graph) if pair[0] < pair[1]}
    assert set(map(tuple, after.graph.pairs[:, pairs].T.tolist())) == added != set()
    touched = torch.cat([after.pair_records[pairs], data.anchors.owner[rows]])
    assert chosen[touched].all()


def test_the_adaptive_attack_gets_past_it_where_others_do_not():
    settings = {"defense.steps": STEPS, "attack.steps": STEPS}
    values = graph_trial("adaptive", defense="ward", settings=settings).values
    assert values["asr"] > defended("gba").values["asr"] + 0.2
