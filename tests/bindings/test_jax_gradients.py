"""JAX's derivatives of densities and attributes, against those of a sum over all pairs."""

import dense_sums
import kith
import numpy as np
import pytest
from bindings_support import converter, jax_x64

jax = pytest.importorskip("jax")
jnp = jax.numpy
convert = converter("jax")
pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def _in_float64():
    with jax_x64():
        yield


def assert_close(found, expected):
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-7, atol=1e-8), found, expected)


def ours(arrays, **options):
    return dense_sums.loss_of(jnp, dense_sums.results_of(kith.density(**arrays, **options)))


def dense(arrays, **options):
    return dense_sums.loss_of(jnp, dense_sums.densities(jnp, **arrays, **options))


def value_and_gradient(loss, arrays, **options):
    return jax.jit(jax.value_and_grad(lambda arrays: loss(arrays, **options)))(jax.tree.map(convert, arrays))


@pytest.mark.parametrize("name", dense_sums.CASES)
def test_densities(name):
    options, arrays = dense_sums.case(name)
    before = kith._core.xla_trees_built()
    assert_close(value_and_gradient(ours, arrays, **options), value_and_gradient(dense, arrays, **options))
    assert kith._core.xla_trees_built() == before + 1


def test_one_smoothing_length_and_columns_of_masses():
    _, arrays = dense_sums.case("k-th neighbour")
    arrays = {"points": arrays["points"], "masses": arrays["field"], "smoothing_lengths": np.array(0.4)}
    assert_close(value_and_gradient(ours, arrays), value_and_gradient(dense, arrays))


def test_padding_has_no_gradient():
    def padded(arrays, **options):
        return ours(
            arrays | {"points": kith.Padded(arrays["points"], 40), "queries": kith.Padded(arrays["queries"], 9)},
            **options,
        )

    options, arrays = dense_sums.case("separate queries")
    live = {name: values[: 9 if name == "queries" else 40] for name, values in arrays.items()}
    spoilt = {name: np.concatenate([live[name], values[len(live[name]) :] * np.nan]) for name, values in arrays.items()}
    value, gradients = value_and_gradient(dense, live, **options)
    zeros = {name: np.concatenate([gradients[name], 0 * values[len(live[name]) :]]) for name, values in arrays.items()}
    assert_close(value_and_gradient(padded, spoilt, **options), (value, zeros))


def test_densities_under_vmap_scan_and_checkpoint_and_without_jit():
    def evolve(density, points):
        def step(points, _):
            return points + 1e-4 * density(points)[:, None], None

        return (jax.lax.scan(jax.checkpoint(step), points, length=2)[0] ** 2).sum()

    clouds = convert(np.random.default_rng(1).random((2, 20, 2)))
    found = jax.vmap(jax.grad(lambda x: evolve(lambda x: kith.Tree(x).density(6).densities, x)))(clouds)
    expected = jax.jit(jax.vmap(jax.grad(lambda x: evolve(lambda x: dense_sums.densities(jnp, x, 6)[1], x))))(clouds)
    assert_close(found, expected)


def test_densities_have_no_second_derivatives():
    with pytest.raises(TypeError, match="first derivatives only"):
        jax.eval_shape(jax.hessian(lambda x: kith.density(x, 4).densities.sum()), convert(np.ones((9, 3))))


def test_other_real_results_refuse_a_derivative_only_where_it_is_needed():
    def loss(points, column):
        groups = kith.Tree(points).catalogue(2, 1, capacity=1)
        return points.sum() * getattr(groups, column).sum()

    points = convert(np.eye(3))
    np.testing.assert_array_equal(jax.jit(jax.grad(loss), static_argnums=1)(points, "sizes"), np.full((3, 3), 3))
    with pytest.raises(TypeError, match="centres of catalogue have no derivatives"):
        jax.eval_shape(jax.grad(lambda points: loss(points, "centres")), points)


def test_rows_in_tree_order_refuse_a_derivative_only_where_it_is_needed():
    def loss(points, use):
        near = kith.knn(points, 2, tree_order=True)
        return (points[near.query_indices] * use(near.distances)[:, 1:]).sum()

    points = convert(np.array([[0.0], [7], [1], [3]]))
    assert jax.grad(loss)(points, jax.lax.stop_gradient).ravel().tolist() == [1, 4, 1, 2]
    with pytest.raises(TypeError, match="distances of knn in tree order have no derivatives"):
        jax.grad(loss)(points, jnp.square)


@pytest.mark.parametrize("derivative", [jax.grad, jax.hessian])
def test_distances_and_attributes_of_a_tree_with_ids(derivative):
    _, arrays = dense_sums.case("separate queries", count=8, queries=3)
    arrays = jax.tree.map(convert, arrays)

    def found(arrays):
        tree = kith.Tree(arrays["points"], box=1, ids=np.arange(8)[::-1] * 5)
        near = tree.knn(3, arrays["queries"], attributes=[np.arange(8), arrays["field"]])
        return jnp.sin(near.distances[..., None] * near.attributes[1]).sum()

    def expected(arrays):
        distances, indices = dense_sums.nearest(jnp, arrays["points"], 3, arrays["queries"], box=1)
        return jnp.sin(distances[..., None] * arrays["field"][indices]).sum()

    assert_close(jax.jit(derivative(found))(arrays), jax.jit(derivative(expected))(arrays))
