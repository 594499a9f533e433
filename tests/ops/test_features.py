import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from graphward.ops import rows as rows_module
from graphward.ops.features import Features
from graphward.ops.sparse import Layout, Sparse


def matrix(densities):
    generator = torch.Generator().manual_seed(len(densities))
    values, draws = torch.rand(2, len(densities), 20, generator=generator)
    return (values - 0.5) * (draws < torch.tensor(densities).unsqueeze(1))


@given(st.lists(st.sampled_from([0.0, 0.1, 1.0]), min_size=1, max_size=12), st.data())
def test_every_storage_behaves_like_the_dense_matrix(densities, data):
    x = matrix(densities)
    rows = torch.tensor(data.draw(st.lists(st.integers(0, len(x) - 1), max_size=20))).long()
    features, expected, weight = Features.of(x)[rows], x[rows], torch.randn(20, 3)
    assert torch.equal(features.dense(), expected)
    torch.testing.assert_close(features @ weight, expected @ weight)
    torch.testing.assert_close(features.norms, expected.norm(dim=1))
    pairs = torch.stack([rows, rows.flip(0)])
    torch.testing.assert_close(Features.of(x).cosines(pairs), F.cosine_similarity(*x[pairs]))


def test_a_few_dense_rows_leave_the_rest_sparse():
    sparse, dense = Features.of(matrix([0.1, 1.0, 0.1, 0.1])).parts
    assert isinstance(sparse, Sparse)
    assert (len(sparse), len(dense)) == (3, 1)


def test_copies_of_a_row_are_stored_once():
    copies = Features.of(matrix([1.0] * 5))[torch.tensor([3] * 100)]
    assert (len(copies), len(copies.parts[0])) == (100, 1)


def test_writing_replaces_and_appends_without_changing_the_original():
    x, new = matrix([0.1] * 3), torch.randn(2, 20)
    features = Features.of(x)
    written = features.written(torch.tensor([3, 1]), Features((new,)))
    assert torch.equal(written.dense(), torch.stack([x[0], new[1], x[2], new[0]]))
    assert torch.equal(features.dense(), x)


def patched(densities, data):
    """A matrix in several parts, with repeated rows, and with rows stored in the wrong way."""
    x = matrix(densities)
    rows = torch.tensor(data.draw(st.lists(st.integers(0, len(x) - 1), min_size=1, max_size=20)))
    every_entry = Layout(torch.arange(len(x) + 1) * 20, torch.arange(20).flip(0).repeat(len(x)), 20)
    parts = (Sparse.of(x), x, Sparse(every_entry, x.flip(1).flatten()), x.clone())
    return Features(parts, rows + len(x) * torch.randint(4, rows.shape)), x[rows]


@given(st.lists(st.sampled_from([0.0, 0.1, 0.3, 1.0]), min_size=1, max_size=12), st.data())
def test_a_rebuilt_storage_depends_on_the_values_alone(densities, data):
    features, x = patched(densities, data)
    dense = (x != 0).sum(dim=1) > 20 / 3
    expected = Features((Sparse.of(x[~dense]), x[dense]), dense.argsort(stable=True).argsort())
    if not 0 < dense.sum() < len(x) / 2:
        expected = Features((x if dense.any() else Sparse.of(x),))
    for found in (features.rebuilt(), Features.of(x)):
        torch.testing.assert_close([*found.tensors()], [*expected.tensors()], rtol=0, atol=0)
        assert (found.order is None) == (expected.order is None)


@given(st.lists(st.sampled_from([0.0, 0.1, 0.3, 1.0]), min_size=1, max_size=12), st.data())
def test_cosines_hold_between_parts_of_any_kind(densities, data):
    features, x = patched(densities, data)
    pairs = torch.cartesian_prod(*[torch.arange(len(x))] * 2).T
    torch.testing.assert_close(features.cosines(pairs), F.cosine_similarity(*x[pairs]))


def test_cosines_of_binary_rows_have_exact_dot_products(monkeypatch):
    monkeypatch.setattr(rows_module, "LOOKUPS", 200)
    x, pairs = (torch.rand(40, 60) < 0.2).float(), torch.randint(40, (2, 300))
    features = Features((Sparse.of(x),))
    expected = x[pairs].prod(dim=0).sum(dim=1) / features.norms[pairs].prod(dim=0)
    assert torch.equal(features.cosines(pairs), expected)


def test_cosines_and_rebuilding_leave_sparse_rows_sparse(monkeypatch):
    x, pairs = matrix([0.1, 1.0, 0.1, 0.1]), torch.tensor([[0, 1, 2], [1, 2, 3]])
    features = Features.of(x)
    monkeypatch.delattr(Sparse, "to_dense")
    torch.testing.assert_close(features.rebuilt().cosines(pairs), F.cosine_similarity(*x[pairs]))


def test_copies_of_a_row_are_scored_once():
    x, order = matrix([1.0] * 5), torch.tensor([3, 1, 3, 3])
    scores = Features.of(x)[order].scored(lambda rows: rows.norms * len(rows))
    torch.testing.assert_close(scores, 2 * x[order].norm(dim=1))
