"""The short cycles that each edge lies on, which passing messages cannot find."""

import numpy as np
import torch
from torch import Tensor


def returning_walks(pairs: Tensor, nodes: int, longest: int) -> Tensor:
    """`[pairs, longest − 1]`: walks of 2 … `longest` steps between the ends, never turning back.

    The first that is not 0 counts the shortest cycles through that edge.
    """
    from scipy.sparse import csr_array, diags_array

    one, other = pairs.numpy(force=True)
    ends = np.concatenate([one, other]), np.concatenate([other, one])
    adjacency = csr_array((np.ones(2 * len(one), np.float32), ends), shape=(nodes, nodes))
    degree = np.diff(adjacency.indptr).astype(np.float32)
    counts, turning = np.zeros((len(one), longest - 1), np.float32), diags_array(degree - 1)
    walks, back = adjacency, diags_array(degree)
    for step in range(longest - 1 if len(one) else 0):
        walks, back = adjacency @ walks - back, turning @ walks
        counts[:, step] = walks[one, other]
    return torch.from_numpy(counts).to(pairs.device)
