"""Fused Adam on a loss.

`torch.optim.Adam` imports the compiler stack when first built, which takes longer than training a
victim on Cora. Its functional form does not.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Iterable[Tensor], rate: float, weight_decay: float = 0) -> None:
        self.parameters = [p for p in parameters if p.requires_grad and p.numel()]
        self.rate = rate
        self.weight_decay = weight_decay
        self._means = [torch.zeros_like(p) for p in self.parameters]
        self._squares = [torch.zeros_like(p) for p in self.parameters]
        self._steps = [p.new_zeros((), dtype=torch.float32) for p in self.parameters]

    def descend(self, loss: Tensor, clip: float | None = None) -> None:
        """One step. No gradient is computed for, or left on, any other tensor."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        if clip is not None:
            excess = (torch.nn.utils.get_total_norm(gradients) / clip).clamp_min(1)
            gradients = tuple(gradient / excess for gradient in gradients)
        with torch.no_grad():
            adam(
                self.parameters,
                [_laid_out_like(p, g) for p, g in zip(self.parameters, gradients, strict=True)],
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """The fused kernel pairs elements by their place in memory."""
    if gradient.stride() == parameter.stride():
        return gradient
    return torch.empty_like(parameter).copy_(gradient)
