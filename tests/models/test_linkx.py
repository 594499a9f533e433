import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn.models import linkx as pyg

import graphward as gw
from graphward.models.gcn import GCN
from graphward.models.linkx import LINKX
from graphward.models.weights import Pretrained, Weights, check_weights
from graphward.triggers.trigger import FixedTrigger
from tests.builders import SMALL, random_nodes


def restored(model, data):
    fresh = LINKX().build(data)
    fresh.load_state_dict(check_weights(fresh, model.state_dict(), "file"))
    return fresh


@pytest.mark.parametrize("layers", [1, 2])
def test_values_and_gradients_equal_pygs(layers):
    data = random_nodes()[torch.tensor([29, 3, 17, 8, 0])]
    model = LINKX(layers=layers, hidden=8, dropout=0).build(data)
    model.bias.data.normal_()
    linked, own = model.combine.weight.chunk(2, dim=1)
    parameters = {
        "edge_lin.weight": model.vectors,
        "edge_lin.bias": model.bias[0],
        "node_mlp.lins.0.weight": model.weight.T,
        "node_mlp.lins.0.bias": model.bias[1],
        "cat_lin1.weight": linked,
        "cat_lin1.bias": model.combine.bias,
        "cat_lin2.weight": own,
        "cat_lin2.bias": torch.zeros(8),
    }
    for number, linear in enumerate(model.final[::4]):
        parameters |= dict(linear.named_parameters(f"final_mlp.lins.{number}"))
    for norm in model.final[2::4]:
        parameters |= dict(norm.named_parameters("final_mlp.norms.0.module"))
    twin = pyg.LINKX(30, 12, 8, 3, layers)
    theirs = torch.func.functional_call(twin, parameters, (data.x, data.edge_index))
    both = model(data), theirs[data.anchors.nodes]
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
    losses = (F.cross_entropy(logits, data.y) for logits in both)
    gradients = [torch.autograd.grad(loss, list(model.parameters())) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_it_knows_nodes_by_id_and_ignores_those_it_never_saw():
    data, order = random_nodes(), torch.randperm(30)
    seen = data.task.select(data, order[:20])
    model = LINKX().build(seen)
    torch.testing.assert_close(model.logits(data)[order[:20]], model.logits(seen))
    bare = seen.on(seen.graph.keeping(torch.arange(0)))
    assert not torch.allclose(model.logits(bare), model.logits(seen))


def test_a_fresh_trigger_is_not_taken_for_one_of_the_training_data():
    data, trigger = random_nodes(), FixedTrigger(torch.ones(1, 12), torch.zeros(0).bool())
    poisoned = data.edited(trigger.edit(data))
    model = LINKX().build(poisoned)
    (gradient,) = torch.autograd.grad(F.cross_entropy(model(poisoned), data.y), model.vectors)
    assert gradient[30:].any()
    torch.testing.assert_close(model.logits(poisoned), model.logits(data))


def test_restored_on_a_part_of_its_graph_it_still_knows_the_rest():
    data = random_nodes()
    model = LINKX().build(data)
    again = restored(model, data.task.select(data, torch.arange(5, 15)))
    torch.testing.assert_close(again.logits(data), model.logits(data))


def test_restored_on_another_graph_it_knows_no_node(caplog):
    again = restored(LINKX().build(random_nodes()), random_nodes(nodes=20))
    assert not again.vectors.any()
    assert "every node as unknown" in caplog.text


def test_a_table_that_does_not_match_its_ids_is_refused():
    model = LINKX().build(random_nodes())
    with pytest.raises(gw.InputError, match='"vectors" has shape'):
        check_weights(model, model.state_dict() | {"vectors": torch.zeros(7, 32)}, "file")


def test_it_says_which_roles_it_cannot_have_even_behind_saved_weights():
    saved = Pretrained(base=LINKX(), weights=Weights("digest", "file", {}))
    for role in ("surrogate", "defended"):
        assert LINKX().refusal(role)
        assert saved.refusal(role) == LINKX().refusal(role)
        assert GCN().refusal(role) is None


def test_injected_nodes_do_nothing_to_it_and_its_saved_model_trains_on(tmp_path):
    settings, out = SMALL | {"attack.epochs": 5}, tmp_path / "run"
    metrics = gw.run(
        "synthetic", "ba-logic", "linkx", seeds=[200], settings=settings, out=out
    ).metrics
    assert metrics["asr_clean_model"].mean == metrics["base_rate"].mean
    again = gw.run("synthetic", "ba-logic", out, seeds=[201], settings=settings)
    assert again.metrics["accuracy"].mean > 0.6
