"""Choosing the hosts: the training samples that get a trigger."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from graphward.scores.clusters import k_means
from graphward.scores.embeddings import node_outputs
from graphward.scores.explainer import node_masks
from graphward.scores.uncertainty import uncertainty
from graphward.triggers.access import Access

Selector = Literal["uncertainty", "random"]


def select_hosts(access: Access, selector: Selector | Literal["doubt", "explainer"]) -> Tensor:
    if selector == "random":
        scores = torch.rand(len(access.pool))
    elif selector == "explainer":
        scores = _class_masks(access)
    else:
        logits = access.surrogate(access.data).logits(access.data[access.pool])
        doubt = -logits.log_softmax(dim=1)[:, access.target]
        scores = doubt if selector == "doubt" else uncertainty(logits, access.target)
    return access.pool[scores.topk(access.budget).indices]


def select_representatives(access: Access, degree_weight: float, clean_label: bool) -> Tensor:
    """UGBA's hosts: nodes of low degree, near the centre of a cluster of embeddings.

    For clean labels the pool is clustered. Otherwise all nodes are, and clusters that are mostly
    predicted as the target come last.
    """
    data = access.data
    logits, h = node_outputs(access.surrogate(data).requires_grad_(False), data)
    pool = data[access.pool].anchors.nodes
    if clean_label:
        distance = k_means(h[pool], data.classes).distance
        shunned = torch.zeros_like(pool, dtype=torch.bool)
    else:
        clusters = k_means(h, data.classes)
        votes = logits.new_zeros(data.classes, data.classes).index_put_(
            (clusters.member, logits.argmax(dim=1)), logits.new_ones(()), accumulate=True
        )
        distance = clusters.distance[pool]
        shunned = votes.argmax(dim=1)[clusters.member[pool]] == access.target
    cost = _scaled(distance) + degree_weight * _scaled(data.graph.degree[pool])
    cost = cost + shunned * (2 + degree_weight)
    return access.pool[cost.topk(access.budget, largest=False).indices]


def _class_masks(access: Access) -> Tensor:
    """The pool's part of one GNNExplainer mask that explains all labelled nodes of the target."""
    data = access.data
    own = data[data.y == access.target]
    # Dealing the nodes out evenly gives each sample's loss an equal part of the mask's cost.
    shared = replace(own, owner=torch.arange(data.graph.nodes) % len(own))
    return node_masks(access.surrogate(data), shared)[data[access.pool].anchors.nodes]


def _scaled(values: Tensor) -> Tensor:
    low, high = values.aminmax()
    return (values - low) / (high - low).clamp_min(torch.finfo(values.dtype).tiny)
