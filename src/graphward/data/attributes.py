"""Edge attributes. They are carried along for users' own modules; built-in models ignore them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphward.ops.edges import Edges


@dataclass(frozen=True, eq=False)
class EdgeAttributes:
    values: Tensor
    """One row for each edge."""
    typical: Tensor
    """Each column's median in the whole dataset, which is what a trigger's edges get."""

    @classmethod
    def of(cls, edges: Edges, listed: Tensor, values: Tensor) -> EdgeAttributes:
        """Each edge takes the first row that lists it, or failing that its reverse."""
        both = torch.cat([listed, listed.flip(0)], dim=1)
        keys, order = (both[0] * edges.nodes + both[1]).sort(stable=True)
        rows = order[torch.searchsorted(keys, edges.index[0] * edges.nodes + edges.index[1])]
        values = values[rows % max(1, len(values))]
        return cls(values, values.median(dim=0).values if len(values) else values.sum(dim=0))

    def __getitem__(self, edges: Tensor) -> EdgeAttributes:
        return EdgeAttributes(self.values[edges], self.typical)

    def extended(self, count: int) -> EdgeAttributes:
        new = self.typical.expand(count, *self.typical.shape)
        return EdgeAttributes(torch.cat([self.values, new]), self.typical)

    def to(self, device: torch.device) -> EdgeAttributes:
        return EdgeAttributes(self.values.to(device), self.typical.to(device))
