"""The offline default: scikit-learn's bundled handwritten digits."""

import torch

from graphward.data.dataset import Dataset, Source

NEIGHBOURS = 3


class Digits(Source):
    """1,797 handwritten digits, each joined to its 3 nearest. Needs no download."""

    name = "digits"
    paper = "Alpaydin and Kaynak, Optical Recognition of Handwritten Digits, UCI 1998"

    def load(self, task: str) -> Dataset:
        from sklearn.datasets import load_digits

        digits = load_digits()
        pixels, labels = torch.tensor(digits.data), torch.tensor(digits.target).long()
        # Whole-number distances and a stable sort give the same graph on every machine.
        squares = pixels.square().sum(dim=1)
        distances = (squares[:, None] + squares - 2 * pixels @ pixels.T).fill_diagonal_(torch.inf)
        nearest = distances.argsort(dim=1, stable=True)[:, :NEIGHBOURS]
        image = torch.arange(len(pixels)).repeat_interleave(NEIGHBOURS)
        return Dataset.of(self.name, pixels / 16, torch.stack([image, nearest.flatten()]), labels)
