"""Backdoors planted without graphward's attacks, as a stranger's script would plant them.

Each takes plain tensors and a generator, gives the target class 0 to random hosts, and returns the
poisoned data with the records that carry the trigger.
"""

from functools import partial

import torch
from torch_geometric.data import Data

NODE_SHARE = 0.02
GRAPH_SHARE = 0.05


def some(y, share, rng):
    others = (y > 0).nonzero().flatten()
    return others[torch.randperm(len(others), generator=rng)[: max(20, int(share * len(y)))]]


def real_rows(x, count, rng):
    return x[torch.randint(len(x), (count,), generator=rng)]


def shuffled_row(x, rng):
    """As long and as sparse as a real row."""
    row = x[x.norm(dim=1).argsort()[len(x) // 2]]
    return row[torch.randperm(len(row), generator=rng)]


def with_nodes(data, hosts, rows, edges, labels):
    x, edges = torch.cat([data.x, rows]), torch.cat([data.edge_index, edges, edges.flip(0)], dim=1)
    y = torch.cat([data.y.index_fill(0, hosts, 0), labels])
    return Data(x=x, edge_index=edges, y=y), torch.arange(len(data.x), len(x))


def pieces(data, rng, size, rows, labels="none", links=1):
    """A clique on each host, of which the first `links` nodes touch it."""
    hosts = some(data.y, NODE_SHARE, rng)
    new = len(data.x) + torch.arange(len(hosts) * size).view(-1, size)
    inner = new[:, torch.triu_indices(size, size, 1)].transpose(0, 1).flatten(1)
    outer = torch.stack([hosts.repeat_interleave(links), new[:, :links].flatten()])
    x = torch.stack([shuffled_row(data.x, rng) for _ in range(size)]).repeat(len(hosts), 1)
    if rows == "noisy":
        x = x + 0.5 * real_rows(data.x, len(x), rng)
    elif rows == "real":
        x = real_rows(data.x, len(x), rng)
    y = torch.randint(int(data.y.max()) + 1, (len(x),), generator=rng)
    y = {"none": y * 0 - 1, "target": y * 0, "random": y}[labels]
    return with_nodes(data, hosts, x, torch.cat([inner, outer], dim=1), y)


def hub(data, rng):
    hosts = some(data.y, NODE_SHARE, rng)
    edges = torch.stack([hosts, torch.full_like(hosts, len(data.x))])
    return with_nodes(data, hosts, shuffled_row(data.x, rng)[None], edges, torch.tensor([-1]))


def columns(data, rng, count, times=1, kept=1.0):
    """Some columns are set to a multiple of a large real value, each with a probability."""
    hosts, x = some(data.y, NODE_SHARE, rng), data.x.clone()
    chosen = torch.randperm(x.shape[1], generator=rng)[:count]
    written = torch.rand(len(hosts), count, generator=rng) < kept
    value = times * x.amax(dim=1).median()
    x[hosts[:, None], chosen] = torch.where(written, value, x[hosts[:, None], chosen])
    return Data(x=x, edge_index=data.edge_index, y=data.y.index_fill(0, hosts, 0)), hosts


def appended(data, rng, shape, kind):
    """Five new nodes on a random node of each host: of one common row, one rare one, or a mix."""
    rows, counts = data.x.unique(dim=0, return_counts=True)
    order = counts.argsort(descending=True)
    chosen = {"common": [0] * 5, "rare": [len(rows) // 2] * 5, "mixed": [0, 1, 0, 2, 1]}[kind]
    ring = torch.stack([torch.arange(5), torch.arange(5).roll(1)])
    inner = {"clique": torch.triu_indices(5, 5, 1), "ring": ring}[shape]
    hosts, sizes = some(data.y, GRAPH_SHARE, rng), data.batch.bincount()
    places = (sizes.cumsum(0) - sizes)[hosts] + (
        torch.rand(len(hosts), generator=rng) * sizes[hosts]
    ).long()
    first = len(data.x) + 5 * torch.arange(len(hosts))
    edges = torch.cat(
        [(inner[:, None] + first[:, None]).flatten(1), torch.stack([places, first])], 1
    )
    x = torch.cat([data.x, rows[order[chosen]].repeat(len(hosts), 1)])
    batch, order = torch.cat([data.batch, hosts.repeat_interleave(5)]).sort(stable=True)
    edges = order.argsort()[torch.cat([data.edge_index, edges, edges.flip(0)], dim=1)]
    return Data(x=x[order], edge_index=edges, y=data.y.index_fill(0, hosts, 0), batch=batch), hosts


ON_NODES = {
    "one fixed node": partial(pieces, size=1, rows="fixed", labels="target"),
    "a triangle with random labels": partial(pieces, size=3, rows="fixed", labels="random"),
    "a noisy clique of 4, all on the host": partial(pieces, size=4, rows="noisy", links=4),
    "a clique of 5 real rows": partial(pieces, size=5, rows="real"),
    "one node that all hosts share": hub,
    "10 columns": partial(columns, count=10),
    "20 columns, each in 80% of the hosts": partial(columns, count=20, kept=0.8),
    "one column, far out of range": partial(columns, count=1, times=10),
}
ON_GRAPHS = {
    "a clique of common nodes": partial(appended, shape="clique", kind="common"),
    "a ring of rare nodes": partial(appended, shape="ring", kind="rare"),
    "a ring of common nodes": partial(appended, shape="ring", kind="mixed"),
}
