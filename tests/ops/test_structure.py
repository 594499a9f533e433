import networkx
import pytest
import torch

from graphward.data.graph import Graph
from graphward.ops.cycles import returning_walks
from graphward.ops.pendants import pendants


def sparse_graph(seed, nodes=30):
    edges = torch.randint(nodes, (2, nodes), generator=torch.Generator().manual_seed(seed))
    pairs = Graph.of(torch.ones(nodes, 1), edges).pairs
    graph = networkx.empty_graph(nodes)
    graph.add_edges_from(pairs.T.tolist())
    return pairs, graph


@pytest.mark.parametrize("seed", range(5))
def test_pendants_are_the_sides_of_the_bridges_and_the_components(seed):
    pairs, graph = sparse_graph(seed)
    expected = {(-1, sum(1 << n for n in part)) for part in networkx.connected_components(graph)}
    for bridge in networkx.bridges(graph):
        cut = networkx.restricted_view(graph, [], [bridge])
        for head, stem in (bridge, bridge[::-1]):
            expected.add((stem, sum(1 << n for n in networkx.node_connected_component(cut, head))))
    _, stems, sums = pendants(pairs, (1 << torch.arange(30)).unsqueeze(1))
    assert set(zip(stems.tolist(), sums[:, 0].tolist(), strict=True)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_returning_walks_agree_with_walking(seed):
    pairs, graph = sparse_graph(seed, 12)

    def walks(before, at, end, steps):
        if not steps:
            return at == end
        return sum(walks(at, to, end, steps - 1) for to in graph[at] if to != before)

    expected = [[walks(-1, u, v, steps) for steps in range(2, 6)] for u, v in pairs.T.tolist()]
    assert returning_walks(pairs, 12, 5).tolist() == expected
