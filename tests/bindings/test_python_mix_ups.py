"""Calls that follow the habits of other libraries get errors that say what to write."""

import re

import kith
import numpy as np
import pytest
from bindings_support import assert_same, grid_points
from kith.scipy import KDTree

POINTS, QUERIES = grid_points(50), grid_points(60)[:7]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("tree.knn(q, 3)", "knn(k, queries)"),
        ("tree.knn(q, k=3)", "knn(k, queries)"),
        ("tree.knn(q)", "knn(k, queries)"),
        ("tree.knn(q[0], 3)", "knn(k, queries)"),
        ("tree.knn(q.tolist(), np.int64(3))", "knn(k, queries)"),
        ("tree.knn_batches(q, 3, print)", "knn_batches(k, callback, queries)"),
        ("tree.density(q, 3)", "density(k, queries)"),
        ("tree.radius_search(q, 0.1)", "radius_search(radius, queries)"),
        ("tree.radius_search(q[:, :1], radius=0.1)", "radius_search(radius, queries)"),
        ("tree.radius_counts(q, np.ones(7))", "radius_counts(radius, queries)"),
        ("tree.pairs(q, [0, 1])", "pairs(edges, others)"),
        ("tree.pairs(tree, [0, 1])", "pairs(edges, others)"),
        ("kith.knn(x, q, 3)", "knn(points, k, queries)"),
        ("kith.density(x, q, k=3)", "density(points, k, queries)"),
        ("kith.Tree(x, boxsize=1)", "write box,"),
        ("kith.knn(x, 3, distance_upper_bound=1)", "write max_distance,"),
        ("tree.radius_counts(r=1)", "write radius,"),
    ],
)
def test_scipys_arguments(call, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        eval(call, {"kith": kith, "np": np, "tree": kith.Tree(POINTS), "x": POINTS, "q": QUERIES})


def test_scipys_methods():
    with pytest.raises(AttributeError, match=re.escape("write knn(k, queries), or use kith.scipy.KDTree")):
        kith.Tree(POINTS).query(QUERIES)


def test_a_column_of_radii_is_no_mistake():
    tree, radii = kith.Tree(POINTS), np.linspace(0.1, 0.5, 7)
    assert_same([tree.radius_counts(radii[:, None], QUERIES)], [tree.radius_counts(radii, QUERIES)])


def test_a_mistake_on_one_rank_is_raised_on_all():
    def search(comm):
        tree = kith.Tree(POINTS, comm=comm)
        with pytest.raises(ValueError, match="takes k first"):
            tree.knn(QUERIES, 3) if comm.rank == 1 else tree.knn(3, QUERIES)
        return tree.knn(3, QUERIES).indices.shape

    assert kith.ThreadRanks(2).run(search) == [(7, 3)] * 2


@pytest.mark.parametrize(
    ("box", "advice"),
    [
        (np.eye(3), "pass its diagonal"),
        (np.eye(3).tolist(), "pass its diagonal"),
        (list(np.eye(3)), "pass its diagonal"),
        (np.tril(np.ones((3, 3))), "tilted"),
        ([(0, 1)] * 3, "the upper less the lower"),
        (np.ones((2, 3)), "the upper less the lower"),
        ([1, [1, 1]], "one length, or one for each axis"),
    ],
)
def test_a_box_that_is_a_matrix(box, advice):
    for build in (
        lambda: kith.Tree(POINTS, box),
        lambda: kith.fof(POINTS, 1, box),
        lambda: KDTree(POINTS, boxsize=box),
    ):
        with pytest.raises(ValueError, match=advice):
            build()


def test_under_jit():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="takes k first"):
        jax.jit(lambda x: kith.Tree(x).knn(x, 3))(POINTS)
    with pytest.raises(ValueError, match="pass its diagonal"):
        jax.jit(lambda x: kith.knn(x, 3, box=np.eye(3)))(POINTS)
