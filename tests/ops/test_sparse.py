import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from graphward.ops.sparse import Sparse


@pytest.fixture
def dense():
    matrix = torch.randn(6, 5, dtype=torch.double) * (torch.rand(6, 5) < 0.5)
    matrix[2] = 0
    return matrix


def test_it_agrees_with_the_dense_matrix(dense):
    matrix, operand = Sparse.of(dense), torch.randn(5, 3, dtype=torch.double)
    rows = torch.tensor([4, 2, 4, 0])
    torch.testing.assert_close(matrix @ operand, dense @ operand)
    assert torch.equal(matrix.transposed_times(torch.eye(len(dense)).double()), dense.T)
    assert torch.equal(matrix[rows].to_dense(), dense[rows])


def test_dots_are_the_entries_of_the_full_product(dense):
    left, right = torch.randn(6, 4), torch.randn(5, 4)
    torch.testing.assert_close(
        Sparse.of(dense).layout.dots(left, right), (left @ right.T)[dense != 0]
    )


@pytest.mark.parametrize("check", [gradcheck, gradgradcheck])
def test_derivatives_match_finite_differences(dense, check):
    matrix = Sparse.of(dense)
    left, right = (torch.randn(n, 3, dtype=torch.double, requires_grad=True) for n in (6, 5))
    assert check(lambda v, z: Sparse(matrix.layout, v) @ z, (matrix.values.requires_grad_(), right))
    assert check(matrix.layout.dots, (left, right))


def test_the_gradient_of_a_tall_matrix_is_summed_over_its_bands():
    dense, weight = torch.randn(3100, 5).relu(), torch.randn(5, 2, requires_grad=True)
    matrix, upstream = Sparse.of(dense), torch.randn(3100, 2)
    assert matrix.layout.transposed[0].height == 3 * 5
    (gradient,) = torch.autograd.grad(matrix @ weight, weight, upstream)
    torch.testing.assert_close(gradient, dense.T @ upstream, atol=1e-3, rtol=1e-4)
