"""Trees can be copied and pickled."""

import copy
import pickle

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_knn, grid_points
from settings import DEVICE

pytestmark = pytest.mark.gpu

POINTS = grid_points(300)


def reloaded(tree):
    return pickle.loads(pickle.dumps(tree))


def test_a_pickle_keeps_the_kind_of_array(convert):
    tree = kith.Tree(convert(POINTS), box=1, device=DEVICE)
    again = reloaded(tree)
    assert repr(again) == repr(tree)
    assert type(again.knn(4).distances) is type(tree.knn(4).distances)
    assert_same(again.knn(4), brute_knn(POINTS, 4, box=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("low", "high"), [(0, 0.7), (-0.35, 0.35), (-3, 3)])
def test_a_pickle_keeps_the_bits_of_wrapped_points_and_the_ids(dtype, low, high):
    random = np.random.default_rng(3)
    points, queries = random.uniform(low, high, (2, 500, 3)).astype(dtype)
    tree = kith.Tree(points, box=[0.7, 0, 0.7], ids=random.permutation(500) << 33, device=DEVICE)
    points[:] = 0
    again = reloaded(tree)
    assert again.dtype == tree.dtype
    assert_same((*again.knn(5), *again.knn(5, queries)), (*tree.knn(5), *tree.knn(5, queries)))


def test_a_pickle_holds_the_latest_points_or_none():
    tree = kith.Tree(POINTS, device=DEVICE)
    tree.update(POINTS[::-1])
    assert_same(reloaded(tree).knn(3), brute_knn(POINTS[::-1], 3))
    empty = reloaded(kith.Tree(np.empty((0, 5)), ids=np.empty(0, int), device=DEVICE))
    assert (empty.size, empty.dimensions) == (0, 5)


def test_a_pickle_keeps_the_unit():
    unyt = pytest.importorskip("unyt")
    again = reloaded(kith.Tree(POINTS * unyt.km, device=DEVICE))
    assert_same([again.radius_counts(125 * unyt.m)], [kith.Tree(POINTS).radius_counts(0.125)])


def test_a_tree_from_a_gpu_loads_on_any_machine():
    rebuild, arguments = kith.Tree(POINTS).__reduce__()
    assert_same(rebuild(*arguments[:-1], "gpu").knn(3), brute_knn(POINTS, 3))


def test_a_tree_that_jax_has_returned_can_be_pickled():
    jax = pytest.importorskip("jax")
    tree = jax.jit(lambda points: kith.Tree(points, box=1))(POINTS)
    assert_same(reloaded(tree).knn(4), brute_knn(POINTS, 4, box=1))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_updated_apart(duplicate, convert):
    tree = kith.Tree(convert(POINTS), device=DEVICE)
    again = duplicate(tree)
    tree.update(convert(POINTS[::-1].copy()))
    assert_same(again.knn(3), brute_knn(POINTS, 3))
    assert_same(tree.knn(3), brute_knn(POINTS[::-1], 3))


def test_on_several_ranks_a_tree_can_be_copied_but_not_pickled():
    def work(comm):
        tree = kith.Tree(np.array_split(POINTS, 3)[comm.rank], comm=comm, device=DEVICE)
        with pytest.raises(TypeError, match="a tree on several ranks cannot be pickled"):
            pickle.dumps(tree)
        return copy.deepcopy(tree).knn(3).indices

    assert_same([np.concatenate(kith.ThreadRanks(3).run(work))], [brute_knn(POINTS, 3)[1]])
