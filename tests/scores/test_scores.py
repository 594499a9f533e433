import math

import pytest
import torch

from graphward.data.dataset import Dataset
from graphward.models import MODELS
from graphward.scores.explainer import edge_masks, node_masks
from graphward.scores.saliency import class_scores, saliency
from graphward.scores.uncertainty import uncertainty
from graphward.tasks import TASKS
from tests.builders import graph_trial, random_nodes
from tests.models.test_layers import perturbed, pyg_logits


@pytest.mark.parametrize("score", ["logit", "probability", "log-probability"])
@pytest.mark.parametrize("name", ["gcn", "gat", "gin"])
def test_batched_saliency_equals_one_backward_pass_per_node_through_pyg(name, score):
    data = random_nodes(nodes=12, edges=16)
    model, copies = perturbed(name, data), data.copies(2)
    batched = torch.zeros(12, 12)
    batched[copies.owner, copies.graph.ids] = saliency(model, copies, score).importance
    x = data.x.clone().requires_grad_()
    scores = class_scores(pyg_logits(name, model, x, data.edge_index), data.y, score)
    naive = [torch.autograd.grad(one, x, retain_graph=True)[0].norm(dim=1) for one in scores]
    torch.testing.assert_close(batched, torch.stack(naive), atol=1e-4, rtol=1e-3)


def test_uncertainty_is_equation_4():
    logits = torch.tensor([[0.5, 0.25, 0.25], [1.0, 0.0, 0.0]]).log()
    assert uncertainty(logits, 0).tolist() == pytest.approx([0.5 + 1.5 * math.log(2), 0])


def test_the_explainer_keeps_the_neighbour_that_decides():
    x = torch.tensor([[0.0, 0.0], [4.0, 0.0], [0.0, 1.0], [0.0, 0.0]])
    star = Dataset.of("star", x, torch.tensor([[0, 0, 0], [1, 2, 3]]), torch.tensor([0, 0, 1, 1]))
    data = TASKS["node"].everything(star)[torch.tensor([0])]
    model = MODELS["gcn"](layers=1).build(data).eval()
    model.layers[0].weight.data = torch.eye(2)
    copies = data.copies(1)
    masks = node_masks(model, copies)
    assert copies.graph.ids[masks > 0.5].tolist() == [1]


def test_explaining_together_equals_explaining_alone():
    data = random_nodes(density=1.0)
    model, together = perturbed("gcn", data), data[torch.arange(4)].copies(2)
    alone = node_masks(model, data[torch.tensor([2])].copies(2))
    torch.testing.assert_close(
        node_masks(model, together)[together.owner == 2], alone, atol=1e-3, rtol=0
    )


def test_edge_masks_of_a_batch_are_those_of_each_graph_alone():
    run = graph_trial()
    graphs = run.split.test[torch.arange(4)]
    alone = [edge_masks(run.victim, graphs[n].copies(3), 20) for n in torch.arange(4)[:, None]]
    together = edge_masks(run.victim, graphs.copies(3), 20)
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-3, rtol=0)
    assert together.std() > 0.01
