from torch import Tensor


def divergence(logits: Tensor, changed: Tensor) -> Tensor:
    """`KL(p ‖ p′)` between each sample's two predictions."""
    # With few classes, the softmax is several times faster across rows than along them.
    before, after = logits.T.log_softmax(dim=0), changed.T.log_softmax(dim=0)
    return (before.exp() * (before - after)).sum(dim=0)
