"""Trees and all their queries inside jax.jit: pytrees, padding and capacities."""

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_knn, converter, grid_points, jax_x64
from settings import DEVICE

jax = pytest.importorskip("jax")
jnp = jax.numpy
convert = converter("jax")
pytestmark = pytest.mark.gpu

RNG = np.random.default_rng(0)
ARRAYS = {
    "points": grid_points(300),
    "queries": grid_points(40, seed=1),
    "ids": RNG.permutation(1000)[:300].astype("i4"),
    "masses": RNG.integers(1, 5, 300).astype("f4"),
    "velocities": RNG.normal(0, 0.1, (300, 3)).astype("f4"),
    "flags": RNG.random(300) < 0.5,
    "radii": RNG.uniform(0.1, 0.2, 40).astype("f4"),
}
OF_QUERIES = ("queries", "radii")


def every_query(points, queries, ids, masses, velocities, flags, radii, groups=None, entries=None):
    tree = kith.Tree(points, box=1, ids=ids)
    gravity = {"subhaloes": True, "gravitational_constant": 1, "softening": 0.01, "link_neighbours": 4}
    return {
        "knn": tree.knn(4, queries, max_distance=0.15, attributes=[velocities, flags]),
        "fof": tree.fof(0.1),
        "counts": tree.radius_counts(radii, queries),
        "lists": tree.radius_search(radii, queries, capacity=entries),
        "density": tree.density(8, masses=masses, field=velocities),
        "grid": tree.grid(
            [4, 3], "y", low=[-np.inf, 0, 0.5], high=[np.inf, 1, 1], k=8, masses=masses, field=velocities
        ),
        "pairs": tree.pairs([0, 0.1, 0.2], queries, weights=masses, other_weights=radii),
        "catalogue": tree.catalogue(
            0.1,
            5,
            masses=masses,
            velocities=velocities,
            attached=kith.Particles(queries, radii, np.zeros((len(radii), 3), "f4")),
            shape=True,
            density_neighbours=8,
            capacity=groups,
            **gravity,
        ),
    }


def assert_starts_with(padded, expected):
    """Arrays must match as far as the expected ones go, and hold the same padding after that."""
    found, wanted = (dict(jax.tree_util.tree_leaves_with_path(each)) for each in (padded, expected))
    assert found.keys() == wanted.keys()
    for path, values in found.items():
        values, live, name = np.atleast_1d(values), np.atleast_1d(wanted[path]), jax.tree_util.keystr(path)
        np.testing.assert_array_equal(values[: len(live)], live.astype(values.dtype), name)
        assert len(np.unique(values[len(live) :])) <= 1, name


@pytest.fixture(scope="module")
def expected():
    kith._kinds.load_jax_support()
    return every_query(**ARRAYS)


@pytest.mark.parametrize("x64", [False, True])
def test_every_query_gives_what_it_does_outside_jit_on_one_build(expected, x64):
    kith.release_memory()
    with jax_x64(x64):
        arrays = jax.tree.map(convert, ARRAYS)
        before = kith._core.xla_trees_built()
        found = jax.block_until_ready(jax.jit(lambda arrays: every_query(**arrays, groups=30, entries=400))(arrays))
        assert kith._core.xla_trees_built() == before + 1
        assert found["catalogue"].centres.dtype == ("float64" if x64 else "float32")
        assert_same([found["catalogue"].members(1)], [expected["catalogue"].members(1)])
    assert expected["catalogue"].subhaloes.total > 1
    assert_starts_with(found, expected)
    assert found["knn"].attributes[1].dtype == bool
    assert found["catalogue"].axes.shape == (30, 3, 3)
    trimmed = found["catalogue"].trimmed()
    assert list(map(np.shape, jax.tree.leaves(trimmed))) == list(map(np.shape, jax.tree.leaves(expected["catalogue"])))


def test_padding_is_not_read_and_the_count_may_change():
    traces = []

    @jax.jit
    def padded(arrays, count, query_count):
        traces.append(1)
        live = {"points": kith.Padded(arrays["points"], count), "queries": kith.Padded(arrays["queries"], query_count)}
        return every_query(**arrays | live, groups=30, entries=400)

    for counts in [(250, 30), (300, 0)]:
        live = {name: values[: counts[name in OF_QUERIES]] for name, values in ARRAYS.items()}
        spoilt = {name: values.copy() for name, values in ARRAYS.items()}
        for name, values in spoilt.items():
            values[len(live[name]) :] = np.nan if values.dtype.kind == "f" else -1
        found = padded(jax.tree.map(convert, spoilt), *counts)
        assert_starts_with(found, every_query(**live))
        assert (found["knn"].indices[-1] == -1).all() and (found["knn"].distances[-1] == np.inf).all()
        assert found["lists"].offsets[-1] == found["lists"].offsets[counts[1]]
    assert len(traces) == 1
    with pytest.raises(Exception, match="count of a padded array is 301"):
        jax.block_until_ready(padded(jax.tree.map(convert, ARRAYS), 301, 0))


def test_an_overflow_says_what_is_needed():
    tree = kith.Tree(convert(ARRAYS["points"]), box=1)
    groups, entries = len(tree.catalogue(0.1, 5).sizes), len(tree.radius_search(0.1).indices)
    assert tree.catalogue(0.1, 5, capacity=groups).total_groups == groups
    with pytest.raises(Exception, match=f"capacity is too small: 'sizes' has {groups} rows, but there is room for 2"):
        jax.block_until_ready(jax.jit(lambda tree: tree.catalogue(0.1, 5, capacity=2))(tree))
    with pytest.raises(Exception, match=f"'indices' has {entries} rows, but there is room for {entries - 1}"):
        jax.block_until_ready(tree.radius_search(0.1, capacity=entries - 1))
    with pytest.raises(Exception, match="'member_ids' has .* room for 3"):
        jax.block_until_ready(tree.catalogue(0.1, 5, capacity={"groups": groups, "members": 3}))


def test_a_tree_goes_into_and_out_of_jit_and_is_never_stale():
    points, queries = ARRAYS["points"], ARRAYS["queries"]
    search = jax.jit(lambda tree, queries: tree.knn(3, queries))
    made_inside, made_outside = jax.jit(kith.Tree)(convert(points)), kith.Tree(convert(points))
    assert (made_inside.size, made_inside.dimensions, made_inside.dtype) == (300, 3, "float32")
    kith.release_memory()
    before = kith._core.xla_trees_built()
    for found in (
        search(made_inside, convert(queries)),
        search(made_outside, convert(queries)),
        jax.jit(lambda queries: made_outside.knn(3, queries))(convert(queries)),
    ):
        assert_same(found, brute_knn(points, 3, queries))
    assert kith._core.xla_trees_built() == before + 1

    for shift in (*range(1, 7), 1):  # More trees than are kept.
        moved = jax.tree.map(lambda x, shift=shift: x.at[:100, 0].add(shift / 64), made_inside)
        assert_same(search(moved, convert(queries)), brute_knn(np.asarray(jax.tree.leaves(moved)[0]), 3, queries))
    made_outside.update(convert(points[::-1].copy()))
    assert_same(search(made_outside, convert(queries)), brute_knn(points[::-1], 3, queries))


def test_a_tree_is_the_state_of_a_loop():
    def step(tree, points):
        tree.update(points)
        return tree, tree.knn(2).indices

    clouds = np.stack([grid_points(50, seed) for seed in range(3)])
    _, found = jax.lax.scan(step, kith.Tree(convert(clouds[0])), convert(clouds))
    assert_same([found], [np.stack([brute_knn(cloud, 2)[1] for cloud in clouds])])


def test_a_sum_of_your_own_is_traced():
    def count(points, queries, radii):
        given = {"attributes": {"x": points}, "query_attributes": {"size": radii}, "constants": {"one": 1}}
        return kith.Tree(points).sum("term[1] = one;", 2, radius=radii, queries=kith.Padded(queries, 39), **given)

    arrays = [convert(ARRAYS[name]) for name in ("points", "queries", "radii")]
    assert jax.eval_shape(count, *arrays).sums.shape == (40, 2)
    if DEVICE == "gpu":
        counts = kith.Tree(arrays[0]).radius_counts(arrays[2], arrays[1])
        assert jax.jit(count)(*arrays).sums[:, 1].tolist() == [*counts[:39].tolist(), 0]
    else:
        with pytest.raises(Exception, match="GPU"):
            jax.block_until_ready(jax.jit(count)(*arrays))


def test_one_radius_may_be_traced():
    count = jax.jit(lambda points, radius: kith.Tree(points).radius_counts(radius))
    assert_same([count(convert(ARRAYS["points"]), 0.125)], [kith.Tree(ARRAYS["points"]).radius_counts(0.125)])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: kith.Tree(x).catalogue(0.1), TypeError, "pass capacity, the most groups"),
        (lambda x: kith.Tree(x).catalogue(0.1, capacity={"haloes": 3}), ValueError, "not of 'haloes'"),
        (lambda x: kith.Tree(x).catalogue(0.1, spin=True, capacity=3), ValueError, "spins need velocities"),
        (lambda x: kith.Tree(x).radius_search(0.1), TypeError, "pass capacity"),
        (lambda x: kith.Tree(x).knn_batches(2, print), TypeError, "no fixed shape"),
        (lambda x: kith.Tree(x).to_owners(x), TypeError, "a traced tree has no owners"),
        (lambda x: kith.Tree(x).update(x[:5]), ValueError, r"shape \(5, 3\)"),
        (lambda x: kith.Tree(ARRAYS["points"]).knn(1, x), TypeError, "made of JAX arrays"),
        (lambda x: kith.Tree(ARRAYS["points"]).radius_search(0.1, capacity=5), TypeError, "trees of JAX arrays"),
        (lambda x: kith.knn(x, 1, device="cpu"), TypeError, "runs where JAX puts it"),
        (lambda x: kith.knn(x, 1, axis_name="ranks"), ValueError, "no shard_map"),
        (lambda x: kith.knn(x, 1, ids=np.arange(300) + 2**40), OverflowError, "jax_enable_x64"),
        (lambda x: kith.knn(kith.Padded(x, 1.5), 1), TypeError, "must be one integer"),
        (lambda x: kith.knn(kith.Padded(x, 5), 1, attributes=[x[:5]]), ValueError, "has 5 rows, but its padded"),
        (lambda x: kith.density(x, masses=kith.Padded(x[:, 0], 5)), TypeError, "only positions are given as Padded"),
    ],
)
def test_what_cannot_be_traced_says_why(call, error, words):
    with pytest.raises(error, match=words):
        jax.eval_shape(call, convert(ARRAYS["points"]))


def test_a_count_that_needs_64_bits_is_an_error():
    points = convert(np.zeros((70_000, 3), "f4"))
    with pytest.raises(Exception, match="counts need 64-bit integers"):
        jax.block_until_ready(jax.jit(lambda x: kith.Tree(x).pairs([0, 2], x + 1))(points))
