"""The main kernels beside this machine's limits: `python -m benchmarks.kernels [--save]`."""

import torch

from benchmarks.speed import main, timed
from graphward.data.graph import Graph
from graphward.ops.dense import affine


def best(work):
    return min(timed(work)[1] for _ in range(7))


def row(kernel, rate, limit, unit):
    return {
        "Kernel": kernel,
        "Rate": f"{rate / 1e9:.0f} {unit}",
        "Limit": f"{limit / 1e9:.0f} {unit}",
        "Share": f"{rate / limit:.0%}",
    }


def rows():
    square = torch.randn(2048, 2048)
    products = (lambda: square @ square), (lambda: affine(square, square))
    flops = 2 * 2048**3 / min(map(best, products))
    source, copy = torch.randn(1 << 26), torch.zeros(1 << 26)
    bandwidth = 2 * source.nbytes / best(lambda: copy.copy_(source))

    for count, inputs, outputs in ((2000, 64, 64), (4000, 256, 256), (1_000_000, 100, 32)):
        h, weight = torch.randn(count, inputs), torch.randn(inputs, outputs)
        rate = 2 * h.numel() * outputs / best(lambda h=h, weight=weight: affine(h, weight))
        yield row(f"Dense: {count:,} × {inputs} × {outputs}", rate, flops, "GFLOP/s")
    for nodes, degree in ((20_000, 4), (1_000_000, 25)):
        graph = Graph.of(torch.ones(nodes, 1), torch.randint(nodes, (2, nodes * degree // 2)))
        matrix, h = graph.blocks(1)[0].normalised, torch.randn(nodes, 32)
        moved = len(matrix.values) * (32 * 4 + 12) + h.nbytes
        rate = moved / best(lambda matrix=matrix, h=h: matrix @ h)
        yield row(f"Sparse: {nodes:,} nodes of degree {degree}, width 32", rate, bandwidth, "GB/s")


if __name__ == "__main__":
    main("kernels", rows(), __doc__)
