import torch
from torch import Tensor


def log_odds(logits: Tensor, target: int) -> Tensor:
    """`log p / (1 − p)` of the target class.

    A sample's cross-entropy has the opposite gradient, times `1 − p`. So signs and rankings of the
    two agree, but these do not round to nothing where the model is sure.
    """
    is_target = torch.arange(logits.shape[1], device=logits.device) == target
    return logits[:, target] - logits.masked_fill(is_target, -torch.inf).logsumexp(dim=1)
