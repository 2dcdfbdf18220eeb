"""Densities and their gradients, against dense sums, on one rank and on several."""

import h5py
import kith
import numpy as np
import pytest
from bindings_support import assert_same, squares
from density_reference import KERNELS, ball, dense_density, normalised
from settings import DEVICE

pytestmark = pytest.mark.gpu

N, M = 300, 130
RANDOM = np.random.default_rng(5)
ARRAYS = ("queries", "masses", "field", "smoothing_lengths", "d_densities", "d_means", "d_smoothing_lengths")


def clustered(count, dimensions=3, dtype=np.float64, seed=0):
    """Half are in a clump that lies across the faces of the unit box."""
    random = np.random.default_rng(seed)
    points = random.random((count, dimensions))
    points[::2] = random.normal(0, 0.06, points[::2].shape) % 1
    return points.astype(dtype)


def run(query, points, ranks=1, device=DEVICE, box=1, **options):
    """The arrays of the result, joined over the ranks. The second rank has no rows."""
    cuts = [0, 1] if ranks == 1 else [0, 0.3, *np.linspace(0.3, 1, ranks - 1)]

    def work(comm):
        def mine(array):
            return array[round(cuts[comm.rank] * len(array)) : round(cuts[comm.rank + 1] * len(array))]

        own = {name: mine(value) if np.ndim(value) else value for name, value in options.items()}
        return vars(getattr(kith.Tree(mine(points), box, comm=comm, device=device), query)(**own))

    blocks = kith.ThreadRanks(ranks).run(work)
    return {
        name: np.concatenate([block[name] for block in blocks]) for name in blocks[0] if blocks[0][name] is not None
    }


def everywhere(query, points, **options):
    """The result, which must have the same bits on several ranks, whether the points move there or stay."""
    alone = run(query, points, device="cpu", **options)
    for ranks in (4,) if DEVICE == "cpu" else (1, 4):
        assert_same(run(query, points, ranks, **options).values(), alone.values())
    return alone


def make_options(dimensions, dtype, mode, lengths, separate, weights, **more):
    random = np.random.default_rng(1)
    options = {"mode": mode, **more}
    if separate:
        options["queries"] = clustered(M, dimensions, dtype, seed=1)
    owners = M if separate and mode == "gather" else N
    typical = (20 / N / ball(dimensions)) ** (1 / dimensions)
    options |= {
        "kth": {"k": 20},
        "weighted": {"k": 40, "weighted": True},
        "one": {"smoothing_lengths": float(dtype(typical))},
        "each": {"smoothing_lengths": (typical * random.uniform(0.3, 1.6, owners)).astype(dtype)},
    }[lengths]
    if weights != "ones":
        options["masses"] = random.uniform(0.5, 2, (N, 5) if weights == "columns" else N).astype(dtype)
    if weights == "field":
        options["field"] = random.uniform(1, 2, (N, 2)).astype(dtype)
    return options


def assert_dense(found, points, box=1, **options):
    tolerance = 1e-4 if points.dtype == np.float32 else 1e-10
    for got, wanted in zip(found.values(), dense_density(points, box, **options), strict=True):
        assert got.dtype == points.dtype and got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * np.nanmedian(wanted))


WAYS = [
    (mode, lengths, separate, weights)
    for mode, offset in (("gather", 0), ("scatter", 1))
    for separate in (False, True)
    for number, lengths in enumerate(("kth", "weighted", "one", "each"))
    for weights in [("masses", "field", "ones", "columns")[(number + offset + 2 * separate) % 4]]
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_every_way_to_smooth(way, dtype):
    points = clustered(N, dtype=dtype)
    options = make_options(3, dtype, *way, exclude_self=not way[2] and way[1] in ("kth", "each"))
    assert_dense(everywhere("density", points, **options), points, **options)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 6])
@pytest.mark.parametrize("kernel", [*KERNELS, "gaussian"])
def test_every_kernel(kernel, dimensions):
    points, box = clustered(N, dimensions), None if dimensions == 2 else 1
    for mode in ("gather", "scatter"):
        options = make_options(dimensions, np.float64, mode, "kth", False, "masses", kernel=kernel, gaussian_cutoff=4.5)
        assert_dense(everywhere("density", points, box=box, **options), points, box, **options)


def test_the_gaussian_counts_the_edge_and_the_top_hat_does_not():
    lattice = np.indices((6, 6, 6), np.float32).reshape(3, -1).T
    for mode in ("gather", "scatter"):
        flat = everywhere("density", lattice, box=6, smoothing_lengths=1, kernel="top_hat", mode=mode)
        np.testing.assert_allclose(flat["densities"], 1 / ball(3), rtol=1e-6)
        bell = everywhere("density", lattice, box=6, k=2, kernel="gaussian", mode=mode, exclude_self=True)
        np.testing.assert_allclose(bell["densities"], 6 * normalised("gaussian", 3, 3)(1.0), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranks_that_keep_their_points_agree_with_one(dtype):
    points = clustered(20_000, dtype=dtype)
    points = points[kith.Tree(points, device="cpu").knn(1, tree_order=True).query_indices]
    masses = 10 ** RANDOM.uniform(-8, 38, len(points))
    everywhere("density", points, k=48, mode="scatter", kernel="gaussian", masses=masses / masses.max())
    found = everywhere("density", points, k=32, weighted=True, field=points)
    again = run("density", points, smoothing_lengths=found["smoothing_lengths"], kernel="cubic_spline", field=points)
    assert_same(again.values(), found.values())
    everywhere("density_gradient", points, k=32, d_densities=points[:, 0])


@pytest.mark.parametrize("kernel", ["cubic_spline", "wendland_c6", "linear", "gaussian"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_weighted_lengths_solve_their_equation(kernel, dtype):
    points = clustered(N, dtype=dtype)
    h = everywhere("density", points, k=64, weighted=True, kernel=kernel)["smoothing_lengths"].astype(float)
    distances, shape = np.sqrt(squares(points, box=1)), normalised(kernel, 3, 3)
    margin = 1e-7 if dtype == np.float64 else 5e-4 if kernel == "gaussian" else 2e-5  # The Gaussian's number jumps.
    below, above = (ball(3) * shape(distances / (h[:, None] * (1 + side))).sum(axis=1) for side in (-margin, margin))
    assert np.all(below <= 64) and np.all(above >= 64)


def test_weighted_lengths_are_those_of_gadget(data):
    with h5py.File(data / "gadget4/snapshot_004.hdf5") as file:
        gas = {name: values[:] for name, values in file["PartType0"].items()}
        mass, box = file["Header"].attrs["MassTable"][0], file["Header"].attrs["BoxSize"]
    found = run("density", gas["Coordinates"], box=box, k=64, weighted=True)
    assert np.mean(np.abs(found["smoothing_lengths"] / gas["SmoothingLength"] - 1) < 0.01) > 0.99
    assert np.mean(np.abs(mass * found["densities"] / gas["Density"] - 1) < 0.02) > 0.99


@pytest.mark.parametrize("mode", ["gather", "scatter"])
def test_one_huge_length(mode):
    points = clustered(50_000, dtype=np.float32)
    lengths = np.full(len(points), 0.003, np.float32)
    usual = run("density", points, smoothing_lengths=lengths, mode=mode, kernel="top_hat")["densities"]
    lengths[7] = 1
    found = everywhere("density", points, smoothing_lengths=lengths, mode=mode, kernel="top_hat")["densities"]
    if mode == "gather":
        usual[7] = len(points) / ball(3)
        np.testing.assert_allclose(found, usual, rtol=1e-6)
    else:
        far = squares(points, points[7:8], 1)[0] > 0.004**2
        np.testing.assert_allclose(found[far], usual[far].astype(float) + 1 / ball(3), rtol=1e-7)
    lone = np.eye(1, len(points), 7)[0]
    spread = run("density", points, smoothing_lengths=lengths, mode="scatter", kernel="top_hat", masses=lone)
    np.testing.assert_allclose(spread["densities"], 1 / ball(3), rtol=1e-6)


def test_coincident_points():
    points = np.concatenate([clustered(N), np.full((3000, 3), 0.5), np.full((5, 3), 0.25)])
    field = np.arange(len(points), dtype=float)
    for kernel in ("linear", "top_hat"):
        found = everywhere("density", points, k=16, kernel=kernel, field=field)
        assert np.all(np.isinf(found["densities"][N:-5])) and np.all(found["means"][N:-5] == N + 7.5)
        assert np.all(np.isfinite(found["densities"][-5:]))
        means = everywhere("density", points, k=16, kernel=kernel, field=field, exclude_self=True)["means"]
        assert means[N] == N + 8 and means[N + 16] == N + 7.5
    found = everywhere("density", points, k=32, weighted=True, field=field)
    assert np.all(found["smoothing_lengths"][N:] == 0) and np.all(found["smoothing_lengths"][:N] > 0)
    assert np.all(found["means"][-5:] == len(points) - 3)
    for query, options in (("density", {"mode": "scatter"}), ("density_gradient", {})):
        with pytest.raises(ValueError, match="so many points coincide that a smoothing length is zero"):
            run(query, points, 4, k=16, **options)


def test_queries_that_nothing_reaches_and_no_queries_or_points():
    points, far = clustered(N), np.full((3, 3), 9.0)
    for mode in ("gather", "scatter"):
        options = {"box": None, "smoothing_lengths": 0.1, "mode": mode}
        found = everywhere("density", points, queries=far, field=points, **options)
        assert np.all(found["densities"] == 0) and np.all(np.isnan(found["means"]))
        assert everywhere("density", points, queries=far[:0], **options)["densities"].shape == (0,)
        assert np.all(everywhere("density", points[:0], queries=far, **options)["densities"] == 0)


def test_memory_does_not_grow_with_k():
    points = clustered(20_000, dtype=np.float32)
    peaks = []
    for k in (16, 128):
        context = kith.Context(device=DEVICE)
        kith.Tree(points, 1, context=context).density(k, mode="scatter")
        peaks.append(context.statistics()["peak_bytes"])
    assert peaks[1] < 1.02 * peaks[0]


def with_item(value):
    return np.where(np.arange(N) == N - 1, value, 0.1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"smoothing_lengths": h}, "must be positive and finite") for h in (0, -1, np.inf, np.nan, 1e-60)),
        *(({"smoothing_lengths": with_item(h)}, "on rank 3 is zero, negative, or out of") for h in (0, -1, 1e60)),
        *(({"smoothing_lengths": with_item(h)}, "on rank 3 is NaN or infinite") for h in (np.inf, np.nan)),
        ({"smoothing_lengths": 0.1, "weighted": True}, "either given or found"),
        ({"k": 10, "weighted": True}, "a point alone weighs 10.67 neighbours"),
        ({"kernel": "top_hat", "weighted": True}, "a top-hat weighs all neighbours alike"),
        ({"mode": "symmetric"}, "gather or scatter"),
        ({"gaussian_cutoff": 0}, "cutoff must be above 0"),
        ({"queries": clustered(M, dtype=np.float32), "exclude_self": True}, "no self to exclude"),
        ({"masses": np.ones((N, 2)), "field": np.ones(N)}, "masses have 2 values a point, not 1"),
    ],
)
def test_bad_options_fail_on_every_rank(options, words):
    points = clustered(N, dtype=np.float32)

    def work(comm):
        own = {name: np.array_split(each, 4)[comm.rank] if np.ndim(each) else each for name, each in options.items()}
        tree = kith.Tree(np.array_split(points, 4)[comm.rank], 1, comm=comm, device=DEVICE)
        with pytest.raises(ValueError, match=words):
            tree.density(**own)
        return len(tree.density(mode="scatter").densities)

    assert sum(kith.ThreadRanks(4).run(work)) == N


def check_gradient(points, options):
    """Against central differences of the dense sum, along a random direction in each input."""
    random = np.random.default_rng(2)
    results = dense_density(points, 1, **options)
    slopes = [np.where(np.isnan(each), 0, random.normal(size=each.shape) / np.nanmean(each)) for each in results]
    given = dict(zip(("d_smoothing_lengths", "d_densities", "d_means"), slopes))
    found = everywhere("density_gradient", points, **options, **given)
    lengths = run("density", points, **options)["smoothing_lengths"]
    assert_same(run("density_gradient", points, **options, **given, found_lengths=lengths).values(), found.values())

    inputs = {"points": points, "masses": np.ones(N)} | {name: options[name] for name in ARRAYS if name in options}
    assert len(found) == len(inputs)
    for name, value in inputs.items():
        direction = random.normal(size=np.shape(value))

        def moved(step, name=name, value=value, direction=direction):
            results = dense_density(box=1, **(options | inputs | {name: value + step * direction}))
            return sum(np.nansum(slope * result) for slope, result in zip(slopes, results))

        terms = found["d_" + name.removeprefix("smoothing_")] * direction
        assert terms.sum() == pytest.approx((moved(1e-8) - moved(-1e-8)) / 2e-8, abs=1e-5 * np.abs(terms).mean() + 2e-5)
    return found, given


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_gradients_of_every_way(way):
    points = clustered(N)
    options = make_options(3, np.float64, *way, exclude_self=not way[2] and way[1] == "kth")
    double, given = check_gradient(points, options)
    options = {name: np.float32(each) if name in ARRAYS else each for name, each in options.items()}
    single = everywhere("density_gradient", points.astype(np.float32), **options, **given)
    for name, wanted in double.items():
        assert np.median(np.abs(single[name] - wanted)) <= 1e-4 * np.median(np.abs(wanted))


@pytest.mark.parametrize(("kernel", "dimensions"), list(zip([*KERNELS, "gaussian"], (5, 1, 2, 3, 3, 2, 4, 3))))
def test_gradients_of_every_kernel(kernel, dimensions):
    options = make_options(dimensions, np.float64, "scatter", "kth", False, "masses", kernel=kernel)
    check_gradient(clustered(N, dimensions), options)


@pytest.mark.parametrize(("mode", "separate"), [("gather", False), ("scatter", True)])
def test_gradients_of_weighted_lengths_that_stop_at_a_jump_of_the_gaussian(mode, separate):
    points = clustered(N)
    options = make_options(3, np.float64, mode, "weighted", separate, "masses", kernel="gaussian")
    lengths = run("density", points, **options)["smoothing_lengths"]
    assert np.isclose(np.sqrt(squares(points, box=1)), lengths[:, None], rtol=1e-14, atol=0).sum() > 10
    check_gradient(points, options)
