"""DBSCAN and spanning trees, against brute force, SciPy and each other, on one rank and on several."""

import kith
import numpy as np
import pytest
from bindings_support import assert_same, converter, grid_points, host, squares
from cluster_reference import brute_dbscan, brute_spanning_tree
from scipy.cluster import hierarchy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from settings import DEVICE

pytestmark = pytest.mark.gpu


def clumps(count, dimensions=3, dtype=np.float32, grid=256):
    """Clumps of many sizes in a uniform field, some across the faces of the unit box, on a grid."""
    random = np.random.default_rng(count)
    points = random.random((count, dimensions))
    owners = random.geometric(0.2, count * 2 // 3) % 20
    points[: len(owners)] = points[owners] + random.normal(0, 0.02, (len(owners), dimensions))
    return (np.floor(random.permutation(points) % 1 * grid) / grid).astype(dtype)


LATTICE = (np.indices((8, 8, 16)).reshape(3, -1).T / 16).astype(np.float32)
CASES = {  # points, box, eps
    "clumps": (clumps(1100), 1, 6 / 256),
    "clumps in order": (clumps(900)[np.argsort(clumps(900)[:, 0])], None, 8 / 256),
    "line": (grid_points(300, dimensions=1), 1, 2 / 256),
    "plane": (clumps(700, 2, np.float64), [1, 0], 5 / 256),
    "seven dimensions": (clumps(400, 7, np.float64), None, 16 / 256),
    "lattice": (np.random.default_rng(0).permutation(LATTICE), [0.5, 0, 1], 1 / 16),
    "duplicates": (grid_points(12)[np.random.default_rng(0).geometric(0.3, 800) % 12], None, 0),
    "one place": (np.zeros((200, 3), np.float32), 1, 0),
    "outliers": (np.concatenate([clumps(500, dtype=float), [[1e4, 0, 0], [0, -300, 0]]]), None, 8 / 256),
    "far apart": (np.concatenate([grid_points(300, seed, float) + 40 * seed for seed in range(3)]), None, 1 / 8),
    "few": (grid_points(7), None, 0.5),
}


def on_ranks(ranks, points, box, query, ids=None):
    """The arrays that `query` gives for a tree, joined over the ranks. Of 5, the first and last have no points."""
    ends = np.linspace(0, len(points), ranks + 1).astype(int)
    if ranks == 5:
        ends = [0, 0, len(points) // 7, len(points) // 2, len(points), len(points)]

    def work(comm):
        mine = slice(ends[comm.rank], ends[comm.rank + 1])
        return query(kith.Tree(points[mine], box, None if ids is None else ids[mine], comm, device=DEVICE))

    return [np.concatenate(parts) for parts in zip(*kith.ThreadRanks(ranks).run(work))]


def groups_joined_by(i, j, count):
    _, components = connected_components(coo_array((np.ones(len(i)), (i, j)), shape=(count, count)), directed=False)
    return np.unique(components, return_index=True)[1][components]


@pytest.mark.parametrize("case", CASES)
def test_dbscan_equals_brute_force(case):
    points, box, eps = CASES[case]
    table = squares(points, box=box)
    settings = [(eps, 1), (eps, 2), (eps, 4), (eps, 7), (2 * eps, 40), (4 * eps, 130), (np.inf, 3), (eps, 2000)]
    expected = [array for each in settings for array in brute_dbscan(table, *each)]

    def query(tree):
        return [array for each in settings for array in tree.dbscan(*each, return_core=True)]

    for ranks in (1, 3, 5):
        assert_same(on_ranks(ranks, points, box, query), expected)


@pytest.mark.parametrize("case", CASES)
def test_spanning_trees_equal_brute_force(case):
    points, box, _ = CASES[case]
    table, settings = squares(points, box=box), [each for each in (1, 5, 12, 70) if each < len(points)]
    expected = [array for each in settings for array in brute_spanning_tree(table, each, points.dtype)]
    for ranks in (1, 3, 5):
        found = on_ranks(ranks, points, box, lambda tree: [a for each in settings for a in tree.spanning_tree(each)])
        assert_same(found, expected)
        assert found[2].dtype == points.dtype


def test_ids_break_ties_and_name_the_results():
    points, box, eps = CASES["clumps"]
    order = np.random.default_rng(1).permutation(len(points))
    names = np.arange(len(points)) * 3 + 2**40
    table = squares(points, box=box)
    labels, (i, j, length) = brute_dbscan(table, eps, 5)[0][order], brute_spanning_tree(table, 3, np.float32)
    for ranks in (1, 5):
        found = on_ranks(ranks, points[order], box, lambda t: [t.dbscan(eps), *t.spanning_tree(3)], names[order])
        assert_same(found, [np.where(labels < 0, -1, names[labels]), names[i], names[j], length])
    np.testing.assert_array_equal(kith.SpanningTree(*found[1:]).linkage(), kith.SpanningTree(i, j, length).linkage())


def test_many_points_give_the_same_on_many_ranks_and_cuts_equal_fof_and_dbscan():
    points = clumps(40_000, grid=2**20)

    def query(tree):
        return [*tree.spanning_tree(), *tree.spanning_tree(6), *tree.dbscan(0.004, 6, return_core=True)]

    tree = kith.Tree(points, 1, device=DEVICE)
    found = query(tree)
    assert_same(on_ranks(11, points, 1, query), found)
    i, j, length = found[:3]
    for link in (0.001, 0.004, 0.03):
        assert_same([groups_joined_by(i[length <= link], j[length <= link], len(points))], [tree.fof(link)])
    i, j, length, labels, is_core = found[3:]
    cut = groups_joined_by(i[length <= 0.004], j[length <= 0.004], len(points))[is_core]
    assert 10 < len(set(cut)) == len(set(labels[is_core])) == len(set(zip(cut, labels[is_core])))


def test_an_updated_tree_gives_what_a_new_one_does():
    points = clumps(3000)
    moved = (points + (np.arange(3000) % 50 == 0)[:, None] / np.float32(8)) % 1

    def work(comm):
        tree = kith.Tree(np.array_split(points, 3)[comm.rank], 1, comm=comm, device=DEVICE)
        tree.update(np.array_split(moved, 3)[comm.rank])
        return tree.dbscan(0.02), *tree.spanning_tree()

    new = kith.Tree(moved, 1, device=DEVICE)
    assert_same(map(np.concatenate, zip(*kith.ThreadRanks(3).run(work))), [new.dbscan(0.02), *new.spanning_tree()])


def test_many_coincident_points_form_a_star():
    """Meeting all pairs would take many minutes."""
    count = 400_000
    tree = kith.Tree(np.repeat(np.float32([[0, 0], [3, 4]]), count // 2, axis=0), device=DEVICE)
    i, j, length = tree.spanning_tree(4)
    assert_same([np.bincount(i)[[0, count // 2]], np.sort(j)], [np.array([0, -1]) + count // 2, np.arange(1, count)])
    assert (i[-1], j[-1], length[-1], length[-2]) == (0, count // 2, 5, 0)
    assert_same([tree.dbscan(1, 4)], [np.repeat([0, count // 2], count // 2)])


def test_each_rank_has_an_edge_for_each_point_but_the_last():
    sizes = on_ranks(5, clumps(70), 1, lambda tree: [[len(tree.spanning_tree().i)]])
    assert list(sizes[0]) == [0, 10, 25, 34, 0]


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("ranks", [1, 3])
def test_hardly_any_points(count, ranks):
    found = on_ranks(ranks, grid_points(count), None, lambda t: [t.dbscan(1, 1), t.dbscan(1), *t.spanning_tree()])
    assert [list(array) for array in found] == [[0] * count, [-1] * count, [], [], []]
    assert kith.SpanningTree(*found[2:]).linkage().shape == (0, 4)


def test_the_linkage_matrix_is_that_of_scipy():
    points = np.random.default_rng(2).normal(size=(500, 3))
    edges = kith.Tree(points, device=DEVICE).spanning_tree()
    np.testing.assert_allclose(edges.linkage(), hierarchy.linkage(points, "single"), rtol=1e-15)
    assert hierarchy.is_valid_linkage(kith.Tree(LATTICE, device=DEVICE).spanning_tree(3).linkage())
    with pytest.raises(ValueError, match="join the edges of all ranks"):
        kith.SpanningTree(*(column[:100] for column in edges)).linkage()
    with pytest.raises(ValueError, match="closes a loop"):
        kith.SpanningTree([0, 0, 2], [1, 1, 3], [1.0, 1.0, 1.0]).linkage()


@pytest.mark.parametrize("min_members", [1, 12])
def test_a_catalogue_lists_the_clusters_and_no_noise(min_members):
    points, box, eps = CASES["clumps"]
    labels, _ = brute_dbscan(squares(points, box=box), eps, 6)
    names, sizes = np.unique(labels[labels >= 0], return_counts=True)
    order = [each for each in np.argsort(-sizes, kind="stable") if sizes[each] >= min_members]
    groups = np.full(len(points) + 1, -1)
    groups[names[order]] = np.arange(len(order))

    def query(tree):
        found = tree.catalogue(eps, min_members, min_samples=6)
        return found.labels, found.sizes, found.group_indices

    assert len(order) > 3
    for ranks in (1, 5, 13):
        assert_same(on_ranks(ranks, points, box, query), [names[order], sizes[order], groups[labels]])


def test_results_are_arrays_of_the_points_kind(convert):
    points, box, eps = CASES["few"]
    tree = kith.Tree(convert(points), box)
    found = [*tree.dbscan(eps, 3, return_core=True), *tree.spanning_tree()]
    assert {type(array) for array in found} == {type(convert(points))}
    assert_same(found, [*brute_dbscan(squares(points), eps, 3), *brute_spanning_tree(squares(points), 1, np.float32)])
    assert host(found[1]).dtype == bool
    assert tree.spanning_tree().linkage().shape == (6, 4)


def test_jax_traces_both_and_pads_the_edges():
    jax = pytest.importorskip("jax")
    points, box, eps = CASES["line"]

    @jax.jit
    def both(padded):
        tree = kith.Tree(padded, box)
        return *tree.dbscan(eps, 5, return_core=True), *tree.spanning_tree(2)

    table = squares(points[:250], box=box)
    labels, is_core, i, j, length = both(kith.Padded(converter("jax")(points), 250))
    assert_same([labels[:250], is_core[:250]], brute_dbscan(table, eps, 5))
    assert_same([i[:249], j[:249], length[:249]], brute_spanning_tree(table, 2, np.float32))
    assert list(i[249:]) == list(j[249:]) == list(labels[250:]) == [-1] * 50


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (lambda tree: tree.dbscan(-1), "eps must be 0 or more"),
        (lambda tree: tree.dbscan(np.nan), "eps must be 0 or more"),
        (lambda tree: tree.dbscan(1, 0), "min_samples is 0"),
        (lambda tree: tree.spanning_tree(0), "min_samples is 0"),
        (lambda tree: tree.spanning_tree(8), "only 7 points"),
        (lambda tree: tree.catalogue(1, min_samples=-2), "min_samples is -2"),
    ],
)
def test_bad_options_are_named(query, words):
    with pytest.raises(ValueError, match=words):
        on_ranks(3, grid_points(7), None, query)
