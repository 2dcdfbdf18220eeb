"""kith.scipy.KDTree gives what SciPy's does, with the same types and shapes."""

import copy
import inspect
import multiprocessing
import pickle
import subprocess
import sys
from pathlib import Path

import kith
import numpy as np
import pytest
import scipy.sparse
import scipy.spatial
from bindings_support import assert_same, brute_knn, grid_points
from kith.scipy import KDTree
from settings import DEVICE

pytestmark = pytest.mark.gpu

METHODS = ("query", "query_ball_point", "query_ball_tree", "query_pairs", "count_neighbors", "sparse_distance_matrix")
RANDOM = np.random.default_rng(11)
POINTS = RANDOM.random((500, 3))
LATTICE = np.indices((6, 6, 6)).reshape(3, -1).T


def both(points, **options):
    return KDTree(points, **options, device=DEVICE), scipy.spatial.KDTree(points, **options)


def assert_alike(got, wanted):
    """Real numbers may differ in the last bits, since Kith fuses multiplications with additions."""
    assert type(got) is type(wanted)
    if isinstance(wanted, tuple):
        for pair in zip(got, wanted, strict=True):
            assert_alike(*pair)
    elif scipy.sparse.issparse(wanted):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert_alike(dict(got.todok().items()), dict(wanted.todok().items()))
    elif isinstance(wanted, dict):
        assert got.keys() == wanted.keys()
        assert_alike(np.array([got[key] for key in wanted]), np.array(list(wanted.values())))
    elif isinstance(wanted, np.ndarray | float):
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.names:
            assert_alike(*({(i, j): v for i, j, v in each.tolist()} for each in (got, wanted)))
        elif wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-12)
        else:
            assert got.tolist() == wanted.tolist()
    else:
        assert got == wanted


def assert_same_pairs(trees, others, radius):
    """Compares all the methods that take two trees or one, each of which is a pair of Kith's and SciPy's."""

    def compare(call):
        assert_alike(*map(call, trees, others))

    compare(lambda tree, other: tree.query_ball_tree(other, radius))
    compare(lambda tree, other: tree.query_pairs(radius))
    compare(lambda tree, other: np.sort(tree.query_pairs(radius, output_type="ndarray") @ [1 << 32, 1]))
    compare(lambda tree, other: tree.sparse_distance_matrix(other, radius, output_type="ndarray"))
    compare(lambda tree, other: tree.count_neighbors(other, radius))


def test_arguments_have_scipys_names_order_and_defaults():
    for name in ("__init__", *METHODS):
        ours, theirs = (inspect.signature(getattr(kind, name)).parameters for kind in (KDTree, scipy.spatial.KDTree))
        assert [each for each in ours if each != "device"] == list(theirs)
        assert all(ours[each].default == theirs[each].default for each in theirs if each != "workers")


@pytest.mark.parametrize("points", [POINTS, POINTS.astype(np.float32), POINTS.tolist(), np.empty((0, 3))])
@pytest.mark.parametrize("boxsize", [None, 1, [2, 0, 1]])
def test_attributes(points, boxsize):
    ours, theirs = both(points, leafsize=7, boxsize=boxsize)
    for name in ("data", "n", "m", "leafsize", "mins", "maxes", "boxsize"):
        assert_alike(getattr(ours, name), getattr(theirs, name))
    assert_alike(np.sort(ours.indices), np.arange(theirs.n))
    assert ours.size == (17 if ours.n else 1)


@pytest.mark.parametrize("shape", [(3,), (0, 3), (20, 3), (2, 5, 3)])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_nearest_neighbours_have_scipys_shapes_and_fill_values(shape, count):
    queries = RANDOM.normal(size=shape)
    for boxsize in (None, 1):
        trees = both(POINTS[:count], boxsize=boxsize)
        for k in (1, 3, 40, 45, 2.0, np.int32(1), [1], [4], [41], [3, 1, 3, 99], range(2, 5)):
            for bound in (np.inf, 0.3, 0):
                assert_alike(*(tree.query(queries, k, distance_upper_bound=bound) for tree in trees))


@pytest.mark.parametrize("shape", [(3,), (0, 3), (20, 3), (2, 5, 3)])
@pytest.mark.parametrize("count", [0, 200])
def test_balls_have_scipys_shapes(shape, count):
    queries, trees = RANDOM.random(shape), both(POINTS[:count])
    for radius in (0, 0.3, np.inf, RANDOM.random(shape[:-1]), np.full(shape[-2:-1], np.inf)):
        assert_alike(*(tree.query_ball_point(queries, radius, return_sorted=True) for tree in trees))
        assert_alike(*(tree.query_ball_point(queries, radius, return_length=True) for tree in trees))


@pytest.mark.parametrize("boxsize", [None, 6, [0, 6, 7]])
@pytest.mark.parametrize("radius", [0, 1, 2**0.5, 3**0.5, 2, 3, np.inf])
def test_points_exactly_at_the_radius_or_the_bound(boxsize, radius):
    trees = both(np.concatenate([LATTICE, LATTICE[:9]]), boxsize=boxsize)
    for queries in (trees[0].data, LATTICE - [0, 6, 0]):
        assert_alike(*(tree.query_ball_point(queries, radius) for tree in trees))
        for k in (40, [7]):
            ours, theirs = (tree.query(queries, k, distance_upper_bound=radius) for tree in trees)
            assert_same((ours[0], ours[1] == trees[0].n), (theirs[0], theirs[1] == trees[0].n))
    assert_same_pairs(trees, trees, radius)


def test_long_lists_ascend():
    trees = both(RANDOM.random((70_000, 2)))
    assert_alike(*(tree.query_ball_point(POINTS[:30, :2], np.geomspace(0.005, 0.3, 30)) for tree in trees))


def test_equal_distances_go_by_index():
    points = grid_points(400, dtype=np.float64, dimensions=2)
    assert_same(KDTree(points, device=DEVICE).query(points, 9), brute_knn(points, 9))


@pytest.mark.parametrize("dimensions", range(1, 9))
@pytest.mark.parametrize(("boxsize", "other_boxsize"), [(None, None), (1, 1), (1, None), (None, 1)])
def test_pairs_are_measured_in_the_box_of_the_first_tree(dimensions, boxsize, other_boxsize):
    trees = both(RANDOM.random((1500, dimensions)), boxsize=boxsize)
    others = both(RANDOM.random((333, dimensions)), boxsize=other_boxsize)
    assert_same_pairs(trees, others, trees[1].query(others[1].data, [4])[0].mean())


@pytest.mark.parametrize(("boxsize", "other_boxsize"), [(None, None), (1, 1), (1, None), (None, 1), (1, [1, 0, 2])])
def test_a_small_tree_pairs_with_a_large_one(boxsize, other_boxsize):
    trees, others = both(RANDOM.random((70, 3)), boxsize=boxsize), both(RANDOM.random((900, 3)), boxsize=other_boxsize)
    assert_same_pairs(trees, others, 0.2)
    own, theirs = RANDOM.random(70), RANDOM.random(900)
    for weights in ((own, None), (None, theirs), (own, theirs)):
        assert_alike(*(a.count_neighbors(b, [0.1, 0.3], weights=weights) for a, b in zip(trees, others)))


@pytest.mark.parametrize(("count", "other_count"), [(0, 0), (0, 5), (5, 0), (1, 1), (32, 33), (33, 32)])
def test_pairs_of_few_points(count, other_count):
    assert_same_pairs(both(POINTS[:count]), both(POINTS[:other_count]), 0.5)


def test_pairs_in_a_deep_tree_do_not_depend_on_the_threads():
    trees, others = both(RANDOM.random((40_000, 2)), boxsize=1), both(RANDOM.random((5000, 2)), boxsize=1)
    assert_same_pairs(trees, others, 0.002)
    listed = []
    for threads in (1, 3):
        trees[0]._searched._on_cpu[None] = kith.Tree(
            trees[0].data, 1, context=kith.Context(device="cpu", threads=threads)
        )
        listed.append(trees[0].query_pairs(0.002, output_type="ndarray"))
    assert_alike(*listed)


@pytest.mark.parametrize("output_type", ["dok_matrix", "coo_matrix", "dict", "ndarray"])
@pytest.mark.parametrize("count", [0, 100])
def test_sparse_matrices_store_distances_of_zero(output_type, count):
    trees, others = both(POINTS), both(POINTS[:count])
    assert_alike(*(a.sparse_distance_matrix(b, 0.1, output_type=output_type) for a, b in zip(trees, others)))


def test_sparse_arrays_hold_what_the_matrices_do():
    ours, theirs = both(POINTS)
    wanted = theirs.sparse_distance_matrix(theirs, 0.1, output_type="coo_matrix")
    for kind in (scipy.sparse.coo_array, scipy.sparse.dok_array):
        assert_alike(ours.sparse_distance_matrix(theirs, 0.1, output_type=kind.__name__), kind(wanted))


def test_counts_with_weights_and_repeated_radii():
    trees, others = both(np.concatenate([POINTS, POINTS[:50]])), both(POINTS[:100])
    own, theirs = RANDOM.random(550), RANDOM.random(100)
    for weights in (None, (None, None), (own, None), (None, theirs), (own, theirs)):
        for radii, cumulative in (
            *((0.2, True), (0, True), ([], True), ([0.3, 0, np.inf, 0.1, 0.3], True)),
            *((0.2, False), ([0.1, 0.1, 0.2, np.inf], False), ([0, 0, 0.1], False)),
        ):
            assert_alike(*(a.count_neighbors(b, radii, 2, weights, cumulative) for a, b in zip(trees, others)))
    for weights in (None, own, (own, None), (own, own[::-1])):
        assert_alike(*(tree.count_neighbors(tree, [0, 0.1], weights=weights) for tree in trees))


def test_weighted_counts_with_an_empty_tree():
    empty, full = KDTree(POINTS[:0], device=DEVICE), KDTree(POINTS, device=DEVICE)
    for tree, other, weights in ((empty, empty, []), (empty, full, ([], None)), (full, empty, (None, []))):
        assert_alike(tree.count_neighbors(other, [0, 1], weights=weights), np.zeros(2))


def test_coincident_points_are_counted_without_being_listed():
    tree = KDTree(np.ones((100_000, 2)), device=DEVICE)
    assert tree.count_neighbors(tree, 0) == tree.count_neighbors(KDTree(np.ones((100_000, 2))), 0) == 10**10


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tree: KDTree(np.zeros((4, 9))), ValueError, "9 dimensions, but Kith searches in 1 to 8"),
        (lambda tree: KDTree([1, 2]), ValueError, r"shape \(n, m\)"),
        (lambda tree: KDTree(POINTS - 1, boxsize=5), ValueError, r"periodic box \[0, 5.0\), but on axis 0"),
        (lambda tree: KDTree([[0, 1]], boxsize=1), ValueError, "on axis 1"),
        (lambda tree: tree.query([0, 0]), ValueError, "vectors of length 3"),
        (lambda tree: tree.query(POINTS, p=1), ValueError, "p is 1, but Kith has only the Euclidean"),
        (lambda tree: tree.query_ball_point(POINTS, 1, np.inf), ValueError, "p is inf"),
        (lambda tree: tree.query_ball_tree(tree, 1, 3), ValueError, "p is 3"),
        (lambda tree: tree.query_pairs(1, 1), ValueError, "p is 1"),
        (lambda tree: tree.count_neighbors(tree, 1, 1), ValueError, "p is 1"),
        (lambda tree: tree.sparse_distance_matrix(tree, 1, 1), ValueError, "p is 1"),
        (lambda tree: tree.query(POINTS, 0), ValueError, "k must be an integer"),
        (lambda tree: tree.query(POINTS, [0, 1]), ValueError, "k must be an integer"),
        (lambda tree: tree.query(POINTS, 2.5), ValueError, "k must be an integer"),
        (lambda tree: tree.query(POINTS, workers=0), ValueError, "workers must be -1 or positive"),
        (lambda tree: tree.query(POINTS, distance_upper_bound=-1), ValueError, "distance_upper_bound must be 0 or"),
        (lambda tree: tree.query_ball_point(POINTS[:2], [1, np.nan]), ValueError, "r must be 0 or more, not nan"),
        (lambda tree: tree.count_neighbors(tree, [-1, 1]), ValueError, "r must be 0 or more, not -1"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1]), ValueError, "500 points needs as many weights"),
        (lambda tree: tree.count_neighbors(KDTree(POINTS), 1, weights=POINTS[:, 0]), ValueError, "tuple of weights"),
        (lambda tree: tree.query_pairs(1, output_type="list"), ValueError, "output_type must be one of"),
        (lambda tree: tree.query_ball_tree(POINTS, 1), TypeError, "other must be a KDTree"),
        (lambda tree: tree.query_ball_tree(KDTree([[0]]), 1), ValueError, "3 dimensions, but the other has 1"),
        (lambda tree: tree.tree, AttributeError, "not a k-d tree"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(KDTree(POINTS, device=DEVICE))


def test_pairs_that_do_not_fit_are_refused():
    tree = KDTree(POINTS, device=DEVICE)
    tree._searched._on_cpu[None] = kith.Tree(POINTS, context=kith.Context(device="cpu", memory_limit=1 << 20))
    with pytest.raises(MemoryError):
        tree.query_pairs(np.inf)
    assert tree.query_pairs(0) == set()


def test_copies_and_pickles_answer_alike():
    ours, theirs = both(POINTS, boxsize=1)
    for again in (copy.copy(ours), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_alike(again.query(POINTS, 3, workers=2), theirs.query(POINTS, 3))
    assert len(pickle.dumps(ours)) < 1.2 * POINTS.nbytes


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_shares_a_tree(backend):
    joblib = pytest.importorskip("joblib")
    ours, theirs = both(POINTS)
    jobs = joblib.Parallel(2, backend=backend, max_nbytes=1000)  # So the data arrive as a read-only map of a file.
    for answer in jobs(joblib.delayed(ours.query)(POINTS, 2) for _ in range(3)):
        assert_alike(answer, theirs.query(POINTS, 2))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_use_the_tree():
    ours, theirs = both(POINTS)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_alike(ours.query(POINTS, 2), theirs.query(POINTS, 2)), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_scipy_and_scikit_learn_are_optional():
    script = f"""if True:
        import sys
        sys.path.insert(0, {str(Path(kith.__file__).parents[1])!r})
        sys.modules["scipy"] = sys.modules["sklearn"] = None
        import kith
        tree = kith.scipy.KDTree([[0], [1]])
        print(tree.sparse_distance_matrix(tree, 0, output_type="dict"), flush=True)
        kith.sklearn
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.stdout == "{(0, 0): 0.0, (1, 1): 0.0}\n"
    assert "ImportError: kith.sklearn needs scikit-learn 1.6 or later" in done.stderr
