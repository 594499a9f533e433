import torch
from torch import Tensor


def uncertainty(logits: Tensor, target: int) -> Tensor:
    """Equation 4 of the Ba-Logic paper: `1 - p(target)`, plus the entropy of the prediction."""
    p = logits.softmax(dim=1)
    entropy: Tensor = torch.special.entr(p).sum(dim=1)
    return 1 - p[:, target] + entropy
