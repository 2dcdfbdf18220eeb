"""kNN and FoF inside JAX's transformations."""

import re
import sys

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, converter, grid_points, jax_x64
from programs import run
from settings import DEVICE, ROOT

jax = pytest.importorskip("jax")
convert = converter("jax")
pytestmark = pytest.mark.gpu

POINTS, QUERIES = grid_points(400), grid_points(30, seed=1)


@pytest.mark.parametrize("x64", [False, True])
def test_jit(x64):
    @jax.jit
    def analyse(points, queries):
        points = points * 2  # So that Kith must wait for XLA, and XLA for Kith.
        distances, indices = kith.knn(points, 4, box=(2, 0, 2), exclude_self=True)
        kth = kith.knn(points, 3, queries * 2, kth_only=True)
        return distances / 2, indices, kth.indices, kith.fof(points, 1 / 8, box=2)

    points, queries = (array.astype("f8" if x64 else "f4") for array in (POINTS, QUERIES))
    expected = [*brute_knn(points, 4, box=(1, 0, 1), exclude_self=True), brute_knn(points, 3, queries)[1][:, -1]]
    with jax_x64(x64):
        arguments = convert(points), convert(queries)
        analyse(*arguments)
        with jax.transfer_guard("disallow"):
            results = analyse(*arguments)
        assert_same(results, [*expected, brute_fof(points, 1 / 16, box=1)])
        assert results[1].dtype == results[3].dtype == ("int64" if x64 else "int32")
        assert results[0].devices() == {jax.devices(DEVICE)[0]}
        calls = set(re.findall(r"custom_call @(\w+)", analyse.lower(*arguments).as_text()))
        assert calls - {"Sharding"} == {"kith_query_knn", "kith_query_fof"}


def test_vmap_transposes_and_constants():
    clouds = np.stack([POINTS, POINTS[::-1]])
    batched = jax.jit(jax.vmap(lambda rows: kith.knn(rows.T, 3)))(convert(clouds.transpose(0, 2, 1).copy()))
    assert_same(batched, [np.stack(pair) for pair in zip(*(brute_knn(cloud, 3) for cloud in clouds))])
    assert_same(jax.jit(lambda queries: kith.knn(POINTS, 3, queries))(convert(QUERIES)), brute_knn(POINTS, 3, QUERIES))


def test_denormal_squares_are_not_flushed():
    points = np.array([[0, 0, 0], [2e-20, 0, 0], [1e-20, 0, 0]], np.float32)
    assert_same([jax.jit(lambda x: kith.knn(x, 3).indices)(convert(points))[0]], [np.array([0, 2, 1])])


@pytest.mark.parametrize(("box", "separate"), [(None, True), ((1, 0, 1), True), (1, False)])
def test_gradients_match_finite_differences(box, separate):
    rng = np.random.default_rng(3)
    arrays = [rng.random((12, 3)) + rng.integers(0, 3, (12, 3)), rng.random((5, 3))][: 1 + separate]
    weights = rng.random((len(arrays[-1]), 3))

    def loss(points, queries=None):
        return (weights * kith.knn(points, 3, queries, box=box).distances).sum()

    with jax_x64():
        gradients = jax.jit(jax.grad(loss, argnums=tuple(range(len(arrays)))))(*map(convert, arrays))
    for array, gradient in zip(arrays, gradients):
        expected = np.zeros_like(array)
        for place in np.ndindex(array.shape):
            for step in (1e-6, -1e-6):
                moved = array.copy()
                moved[place] += step
                expected[place] += loss(*(moved if other is array else other for other in arrays)) / (2 * step)
        np.testing.assert_allclose(np.asarray(gradient), expected, atol=1e-7)


def test_gradients_are_zero_at_distance_zero_and_in_empty_places():
    def loss(points):
        distances = kith.knn(points, 3, max_distance=2).distances
        return jax.numpy.where(distances < np.inf, distances, 0).sum()

    points = convert(np.array([[0, 0, 0], [0, 0, 0], [5, 0, 0], [6, 0, 0]], np.float32))
    assert_same([jax.jit(jax.grad(loss))(points)], [np.array([[0, 0, 0], [0, 0, 0], [-2, 0, 0], [2, 0, 0]])])
    assert np.isfinite(jax.jit(jax.hessian(loss))(points)).all()


@pytest.mark.parametrize("term", [jax.numpy.square, jax.numpy.exp])
def test_empty_places_add_nothing_whatever_the_loss_makes_of_infinity(term):
    def loss(points):
        distances, indices = kith.knn(points, 2, exclude_self=True, max_distance=1)
        return jax.numpy.where(indices >= 0, term(distances), 0).sum()

    def dense(points):
        return 2 * term(jax.numpy.linalg.norm(points[1] - points[0]))

    points = convert(np.array([[0, 0, 0], [0.5, 0.25, 0], [5, 5, 5]], np.float32))
    for derivative in (jax.grad, jax.jacfwd, jax.hessian):
        np.testing.assert_allclose(
            jax.jit(derivative(loss))(points), jax.jit(derivative(dense))(points), rtol=1e-4, atol=1e-5
        )


def test_options_may_be_concrete_jax_arrays():
    box, reach = jax.numpy.ones(3), jax.numpy.float32(2)
    found = jax.jit(lambda points: kith.knn(points, 4, box=box, max_distance=reach))(convert(POINTS))
    assert_same(found, brute_knn(POINTS, 4, box=1))


def test_labels_may_be_used_inside_a_gradient():
    gradient = jax.grad(lambda points: (points[:, 0] * kith.fof(points, 1 / 16)).sum())(convert(POINTS))
    assert_same([gradient[:, 0]], [brute_fof(POINTS, 1 / 16)])


def test_failures():
    points = convert(POINTS)
    with pytest.raises(ValueError, match="k is 401"):
        jax.jit(lambda x: kith.knn(x, 401))(points)
    with pytest.raises(TypeError, match="link_length cannot be traced"):
        jax.jit(kith.fof)(points, 0.1)
    labels = jax.jit(kith.fof, static_argnames="link_length")
    with pytest.raises(Exception, match="point 7"):
        labels(points.at[7, 0].set(np.nan), link_length=1 / 16).block_until_ready()
    assert_same([labels(points, link_length=1 / 16)], [brute_fof(POINTS, 1 / 16)])


def test_the_example():
    before, after = re.search(r"from (\d+) to (\d+)", run(sys.executable, ROOT / "examples/python/spread.py")).groups()
    assert int(after) < 0.8 * int(before)
