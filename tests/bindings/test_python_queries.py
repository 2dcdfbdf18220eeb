"""Every query of kith.Tree, with every option, against brute force."""

import pickle
from dataclasses import dataclass
from itertools import pairwise

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, grid_points, host, squares
from settings import DEVICE

pytestmark = pytest.mark.gpu

POINTS, QUERIES = grid_points(600), grid_points(50, seed=1)
MASSES = np.random.default_rng(2).integers(1, 9, 600).astype(np.float32)
BOX = (1, 1, 0)


@pytest.fixture
def tree(convert):
    return kith.Tree(convert(POINTS), box=(1, 1, None), device=DEVICE)


def test_describes_itself(tree):
    assert (tree.size, tree.dimensions, tree.dtype, tree.device, tree.transport) == (
        600,
        3,
        "float32",
        DEVICE,
        "single",
    )


def test_knn_options(tree, convert):
    distances, indices = brute_knn(POINTS, 6, box=BOX, exclude_self=True)
    assert_same(tree.knn(6, exclude_self=True), [distances, indices])
    assert_same(tree.knn(6, exclude_self=True, kth_only=True), [distances[:, -1], indices[:, -1]])
    assert_same(tree.knn(6, convert(POINTS[:9]), True, query_ids=range(9)), [distances[:9], indices[:9]])

    near = tree.knn(6, exclude_self=True, max_distance=0.125, index_dtype=np.int32)
    assert_same(near, [np.where(distances <= 0.125, distances, np.inf), np.where(distances <= 0.125, indices, -1)])
    assert host(near.indices).dtype == np.int32

    unordered = tree.knn(6, exclude_self=True, tree_order=True)
    rows = host(unordered.query_indices)
    assert sorted(rows) == list(range(600))
    assert_same(unordered, [distances[rows], indices[rows]])


def test_ids_stand_in_for_indices():
    ids = (np.arange(600) * 3 + 2**31).astype(np.uint32)
    assert_same(kith.knn(POINTS, 4, ids=ids, device=DEVICE)[1:], [ids[brute_knn(POINTS, 4)[1]]])
    assert_same([kith.fof(POINTS, 1 / 16, ids=ids, device=DEVICE)], [ids[brute_fof(POINTS, 1 / 16)]])


def test_neighbours_can_be_pickled():
    copy = pickle.loads(pickle.dumps(kith.knn(POINTS, 2, attributes=[MASSES])))
    assert_same(copy.attributes, [MASSES[copy.indices]])


def test_batches(tree, convert):
    batches = []
    tree.knn_batches(6, batches.append, attributes=[convert(MASSES)])
    sums = np.zeros(600)
    for batch in batches:  # They may be kept.
        assert type(batch.distances) is type(convert(POINTS))
        sums[host(batch.query_indices)] += host(batch.attributes[0]).sum(axis=1)
    assert_same([sums], [MASSES[brute_knn(POINTS, 6, box=BOX)[1]].sum(axis=1)])


def test_a_callback_may_raise_or_search():
    tree = kith.Tree(POINTS, device=DEVICE)
    with pytest.raises(ZeroDivisionError):
        tree.knn_batches(3, lambda batch: 1 / 0)
    found = []
    tree.knn_batches(3, lambda batch: found.append(kith.knn(QUERIES, 2, device=DEVICE)))
    assert_same(found[0], brute_knn(QUERIES, 2))


def test_radius(tree, convert):
    table = squares(POINTS, QUERIES, BOX)
    assert_same([tree.radius_counts(0.125, convert(QUERIES))], [(table <= 0.125**2).sum(axis=1)])
    others = (squares(POINTS, box=BOX) <= 0.125**2).sum(axis=1) - 1
    assert_same([tree.radius_counts(np.float32(0.125), exclude_self=True)], [others])

    radii = np.arange(50, dtype=np.float32) / 256
    offsets, distances, indices = map(host, tree.radius_search(convert(radii), convert(QUERIES)))
    nearest = brute_knn(POINTS, 600, QUERIES, BOX)
    inside = nearest[0] <= radii[:, None]
    assert_same([np.diff(offsets), distances, indices], [inside.sum(axis=1), nearest[0][inside], nearest[1][inside]])

    bare = tree.radius_search(convert(radii), convert(QUERIES), sort=False, distances=False, index_dtype="int32")
    assert bare.distances is None and host(bare.indices).dtype == np.int32
    lists = [np.split(each, offsets[1:-1]) for each in (host(bare.indices), indices)]
    assert [sorted(each) for each in lists[0]] == [sorted(each) for each in lists[1]]


@pytest.mark.parametrize("kernel", ["cubic_spline", "wendland_c2"])
def test_density(tree, convert, kernel):
    distances, indices = brute_knn(POINTS, 16, QUERIES, BOX)
    h = distances[:, -1]
    q = distances / h[:, None]
    if kernel == "cubic_spline":
        weights = 8 / np.pi * np.where(q < 0.5, 1 - 6 * q**2 + 6 * q**3, 2 * (1 - q) ** 3)
    else:
        weights = 21 / (2 * np.pi) * (1 - q) ** 4 * (1 + 4 * q)
    weights = weights * MASSES[indices] / h[:, None] ** 3

    result = tree.density(16, convert(QUERIES), kernel=kernel, masses=convert(MASSES), field=convert(POINTS))
    assert_same([result.smoothing_lengths], [h])
    np.testing.assert_allclose(host(result.densities), weights.sum(axis=1), rtol=1e-4)
    means = (weights[..., None] * POINTS[indices]).sum(axis=1) / weights.sum(axis=1)[:, None]
    np.testing.assert_allclose(host(result.means), means, rtol=1e-4)
    assert tree.density().means is None


def test_pairs(tree, convert):
    def histogram(table, weights):
        return np.array([weights[(table > low**2) & (table <= high**2)].sum() for low, high in pairwise(edges)])

    edges = [0, 1 / 16, 1 / 8, 1 / 4]
    table = squares(POINTS, box=BOX)
    within = tree.pairs(edges, weights=convert(MASSES))
    assert_same([within.counts], [histogram(table, np.ones_like(table)) / 2])
    assert_same([within.weighted], [histogram(table, np.outer(MASSES, MASSES)) / 2])
    assert within.correlation is None

    table = squares(POINTS, QUERIES, BOX)
    across = tree.pairs(convert(np.array(edges, "f4")), convert(QUERIES), other_weights=np.full(50, 2.0))
    assert_same([across.counts, across.weighted], [histogram(table, np.full_like(table, each)) for each in (1, 2)])

    table = squares(POINTS, box=1)
    uniform = 600 * 599 * 4 / 3 * np.pi * np.diff(np.power(edges, 3))
    correlation = histogram(table, np.ones_like(table)) / uniform - 1
    np.testing.assert_allclose(kith.Tree(POINTS, box=1).pairs(edges).correlation, correlation, atol=1e-12)


def test_catalogue(convert):
    velocities = grid_points(600, seed=3)
    groups = kith.Tree(convert(POINTS), device=DEVICE).catalogue(
        3 / 32, 8, masses=convert(MASSES), velocities=convert(velocities), types=np.arange(600) % 2, values=MASSES
    )
    labels = brute_fof(POINTS, 3 / 32)
    sizes = np.bincount(labels)
    listed = [label for label in np.argsort(-sizes, kind="stable") if sizes[label] >= 8]
    members = [np.flatnonzero(labels == label) for label in listed]
    assert groups.total_groups == len(listed) > 3
    assert (groups.total_members, groups.first_group) == (sizes[listed].sum(), 0)
    assert type(groups.sizes) is type(convert(POINTS))
    assert_same([groups.labels, groups.sizes], [np.array(listed), sizes[listed]])
    assert_same([groups.masses], [np.array([MASSES[rows].sum() for rows in members])])
    assert_same([groups.sizes_by_type], [np.array([np.bincount(rows % 2, minlength=6) for rows in members])])
    for got, values in ((groups.centres, POINTS), (groups.velocities, velocities), (groups.means, MASSES)):
        means = [np.average(values[rows], axis=0, weights=MASSES[rows]) for rows in members]
        np.testing.assert_allclose(host(got), means, rtol=1e-5)
    assert_same([np.flatnonzero(host(groups.group_indices) == 1)], [members[1]])
    assert groups.overdensity_radii is None


def test_catalogue_with_other_particles():
    line = np.array([[x, 0.0, 0.0] for x in (1, 1.5, 2, 10, 10.5)])
    tree = kith.Tree(line, device=DEVICE)

    @dataclass(frozen=True)
    class Gas(kith.Particles):
        temperature: float = 1e4

    gas = Gas([[2.25, 0, 0], [13, 0, 0]], masses=[0.5, 0.25])
    assert_same([tree.catalogue(0.5, 2, attached=gas).masses], [np.array([3.5, 2.25])])
    assert_same([tree.catalogue(0.5, 2, attached=gas, attach_rule="swift").attached_group_indices], [np.array([0, -1])])

    spheres = tree.catalogue(
        0.5, 3, potentials=[0, -1, 0, 0, 0], overdensities=[0.1], background=gas, velocities=line, observer=(0, 0, 0)
    )
    assert_same([spheres.overdensity_centres, spheres.overdensity_masses], [line[1:2], np.array([[3.5]])])
    assert_same([spheres.radial_velocities], [np.array([1.5])])
    nothing = tree.catalogue(0.5, members=False, densest=True)
    assert (nothing.sizes.shape, nothing.densest_positions.shape, nothing.group_indices) == ((0,), (0, 3), None)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: kith.knn(POINTS, 0), ValueError, "k must be at least 1"),
        (lambda: kith.knn(POINTS, 601), ValueError, "only 600 points"),
        (lambda: kith.knn(POINTS, 2.5), TypeError, "k must be an integer"),
        (lambda: kith.knn(POINTS, np.array(2.5)), TypeError, "k must be an integer"),
        (lambda: kith.Context(threads=2**40), ValueError, "threads is out of range"),
        (lambda: kith.read("a\0b"), ValueError, "null character"),
        (lambda: kith.knn(POINTS, 2**70), ValueError, "out of range"),
        (lambda: kith.knn(POINTS[0], 1), ValueError, r"shape \(count, dimensions\)"),
        (lambda: kith.knn(POINTS.T, 1), ValueError, "600 dimensions"),
        (lambda: kith.knn(POINTS * 1j, 1), TypeError, "complex64"),
        (lambda: kith.knn([["a", "b"]], 1), TypeError, "points must hold"),
        (lambda: kith.knn(np.ma.masked_less(POINTS, 0.5), 1), ValueError, "masked"),
        (lambda: kith.knn([[0, 0], [0, np.nan]], 1), ValueError, "point 1"),
        (lambda: kith.knn(POINTS, 1, QUERIES[:, :2]), ValueError, "dimensions"),
        (lambda: kith.knn(POINTS, 1, box=(1, 1)), ValueError, "2 lengths"),
        (lambda: kith.knn(POINTS, 1, box="1"), TypeError, "box must be a number"),
        (lambda: kith.knn(POINTS, 1, ids=MASSES), TypeError, "ids must hold integers"),
        (lambda: kith.knn(POINTS, 1, attributes=MASSES), TypeError, "list of arrays"),
        (lambda: kith.knn(POINTS, 1, attributes=[MASSES[1:]]), ValueError, "599"),
        (lambda: kith.knn(POINTS, 1, index_dtype="int16"), ValueError, "index_dtype"),
        (lambda: kith.knn(POINTS, 1, device="tpu"), ValueError, "device must be one of"),
        (lambda: kith.knn(POINTS, 1, comm=0), TypeError, "mpi4py"),
        (lambda: kith.fof(POINTS, -1), ValueError, "link"),
        (lambda: kith.Tree(POINTS).density(kernel="quartic"), ValueError, "kernel must be one of"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("box", [None, 4])
def test_queries_far_from_all_points(dtype, box):
    points = np.floor(grid_points(3000, dtype=dtype) * 32) / 32
    queries = np.concatenate([grid_points(600, 1, dtype) + 2, grid_points(600, 2, dtype) * 4])
    tree = kith.Tree(points, box=box, device=DEVICE)
    distances, indices = brute_knn(points, 150, queries, box)
    for k in (1, 2, 16, 150):
        assert_same(tree.knn(k, queries), (distances[:, :k], indices[:, :k]))
        within = distances[:, :k] <= 2.25
        wanted = np.where(within, distances[:, :k], np.inf), np.where(within, indices[:, :k], -1)
        assert_same(tree.knn(k, queries, max_distance=2.25), wanted)
