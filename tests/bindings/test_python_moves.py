"""`update`, `to_owners` and `to_callers` on one rank. test_python_thread_ranks.py has them on several."""

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, grid_points, host
from settings import DEVICE

POINTS, MOVED = grid_points(300), grid_points(300, seed=1)
IDS = np.random.default_rng(0).permutation(300).astype(np.int32)


@pytest.mark.gpu
def test_an_update_gives_results_of_the_new_points_and_of_their_kind(convert):
    tree = kith.Tree(POINTS, box=1, device=DEVICE)
    tree.update(convert(MOVED))
    result = tree.knn(4)
    assert type(result.distances) is type(convert(MOVED))
    assert_same(result, brute_knn(MOVED, 4, box=1))
    tree.update(POINTS.tolist())
    labels = tree.fof(3 / 32)
    assert type(labels) is np.ndarray
    assert_same([labels], [brute_fof(POINTS, 3 / 32, box=1)])


def test_a_refused_update_changes_nothing(convert):
    tree = kith.Tree(POINTS, device=DEVICE)
    for points, message in [
        (convert(np.where(IDS[:, None] == 7, np.nan, MOVED)), "NaN"),
        (convert(MOVED[1:]), "points"),
        (convert(MOVED[:, :2]), "dimensions"),
        (MOVED.astype(float), "float64 but the tree is float32"),
    ]:
        with pytest.raises(ValueError, match=message):
            tree.update(points)
    assert type(tree.knn(4).indices) is np.ndarray
    assert_same(tree.knn(4), brute_knn(POINTS, 4))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float32", "int32", "complex64"])
def test_moves_keep_the_kind_type_and_shape(convert, dtype):
    tree = kith.Tree(convert(POINTS), ids=convert(IDS))
    values = (np.arange(300 * 6).reshape(300, 2, 3) % 7).astype(dtype)
    plain = [values, values[:, 0, 0], values[:, :, 1], values[::2].repeat(2, axis=0)]
    given = [convert(values), convert(values)[:, 0, 0], convert(values)[:, :, 1], convert(plain[3])]
    owned = tree.to_owners(*given)
    assert tree.owned_size == 300
    assert [(type(array), array.dtype) for array in owned] == [(type(array), array.dtype) for array in given]
    assert_same(owned, [array[np.argsort(IDS)] for array in plain])
    assert_same(tree.to_callers(*owned), plain)


@pytest.mark.gpu
def test_moves_keep_the_bits_of_complex_numbers(convert):
    parts = np.random.default_rng(0).choice(np.array([1, -0.0, np.inf, np.nan], "f4"), (300, 4))
    (owned,) = kith.Tree(convert(POINTS), ids=convert(IDS)).to_owners(convert(parts.view("c8")))
    assert host(owned).tobytes() == parts[np.argsort(IDS)].tobytes()


@pytest.mark.parametrize(
    "dtype", [">f8", "u8", "c16", "g", "S5", "U3", "M8[s]", "f4,u1", [("x", "f8", 3), ("id", ">u2")]], ids=str
)
def test_moves_keep_the_bits_of_any_numpy_type(dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(600 * np.dtype(dtype).itemsize), dtype).reshape(300, 2)
    tree = kith.Tree(POINTS, ids=IDS)
    for given in (values, values[::-1, 1]):
        (owned,) = tree.to_owners(given)
        assert (owned.dtype, owned.shape) == (given.dtype, given.shape)
        assert owned.tobytes() == given[np.argsort(IDS)].tobytes()
        assert tree.to_callers(owned)[0].tobytes() == given.tobytes()


def test_moves_refuse_what_they_cannot_carry():
    tree = kith.Tree(POINTS)
    assert tree.to_owners() == ()
    assert host(tree.to_owners(list(range(300)))[0]).tolist() == list(range(300))
    with pytest.raises(TypeError, match="array 1 must hold values of a fixed size"):
        tree.to_owners(IDS, IDS.astype(object))
    with pytest.raises(ValueError, match="299 rows"):
        tree.to_callers(IDS[1:])
    with pytest.raises(ValueError, match="for each point"):
        tree.to_owners(1.0)
