import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from graphward.ops.features import Features
from graphward.ops.sparse import Sparse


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
