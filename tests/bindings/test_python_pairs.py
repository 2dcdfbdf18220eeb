"""Pair counts in (r_p, pi) and (s, mu), against NumPy and against Corrfunc, and the survey example."""

import runpy
import sys

import kith
import numpy as np
import pytest
from bindings_support import assert_same, jax_x64
from numpy.polynomial import Legendre
from programs import run
from settings import DEVICE, ROOT

pytestmark = pytest.mark.gpu

BOX = np.array([100.0, 120.0, 90.0])
EDGES = np.geomspace(2, 25, 7)
SECOND_BINS = {"pi_edges": np.arange(21.0), "mu_edges": np.linspace(0, 1, 13)}
SURVEY = ROOT / "examples/python/survey.py"


def clumps(count, seed):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(0).uniform(0, BOX, (count // 20, 3))
    return (random.choice(centres, count) + random.normal(0, 5, (count, 3))) % BOX, random.uniform(0.5, 2, count)


def histogram(first, second, edges, bins, line, box=None):
    """Of the counts and of the weights. Each set is (points, weights), and `second` may be None."""
    (a, a_weights), (b, b_weights) = first, second or first
    i, j = np.indices((len(a), len(b))).reshape(2, -1) if second else np.triu_indices(len(a), 1)
    apart = a[i] - b[j]
    if box is not None:
        apart -= box * np.round(apart / box)
    sight = a[i] + b[j] if line == "midpoint" else np.eye(3)[["xyz".index(line)]]
    sight = sight / np.linalg.norm(sight, axis=1, keepdims=True)
    s, pi = np.linalg.norm(apart, axis=1), np.abs((apart * sight).sum(axis=1))
    values = (s, pi / s) if "mu_edges" in bins else (np.linalg.norm(np.cross(apart, sight), axis=1), pi)
    return [np.histogram2d(*values, [edges, *bins.values()], weights=w)[0] for w in (None, a_weights[i] * b_weights[j])]


def count(first, second, box=None, comm=None, device=DEVICE, **options):
    others, other_weights = second or (None, None)
    tree = kith.Tree(first[0], box, context=kith.Context(comm, device=device))
    return tree.pairs(EDGES, others, weights=first[1], other_weights=other_weights, **options)


@pytest.mark.parametrize("name", SECOND_BINS)
@pytest.mark.parametrize(("line", "box"), [("x", BOX), ("y", None), ("z", BOX), ("midpoint", None)])
def test_counts_equal_numpy(name, line, box):
    bins = {name: SECOND_BINS[name]}
    for second in (None, clumps(300, 2)):
        found = count(clumps(600, 1), second, box, line_of_sight=line, **bins)
        counts, weighted = histogram(clumps(600, 1), second, EDGES, bins, line, box)
        assert_same([found.counts], [counts])
        np.testing.assert_allclose(found.weighted, weighted, rtol=1e-12)
        assert (found.correlation is None) == (box is None)


def test_the_correlation_and_its_integrals():
    points, weights = clumps(2000, 1)
    density = (weights.sum() ** 2 - (weights**2).sum()) / 2 / BOX.prod()
    pi_edges, mu_edges = np.array([0, 3, 10, 40]), np.array([0, 0.1, 0.5, 0.6, 1])

    found = count((points, weights), None, BOX, pi_edges=pi_edges, line_of_sight="y")
    correlation = found.weighted / (density * np.outer(np.pi * np.diff(EDGES**2), 2 * np.diff(pi_edges))) - 1
    np.testing.assert_allclose(found.correlation, correlation, atol=1e-12)
    np.testing.assert_allclose(found.projected_correlation, 2 * correlation @ np.diff(pi_edges), atol=1e-10)
    assert found.multipoles is None

    found = count((points, weights), None, BOX, mu_edges=mu_edges)
    correlation = found.weighted / (density * np.outer(4 / 3 * np.pi * np.diff(EDGES**3), np.diff(mu_edges))) - 1
    legendre = np.array([(2 * order + 1) * np.diff(Legendre.basis(order).integ()(mu_edges)) for order in (0, 2, 4)])
    np.testing.assert_allclose(found.correlation, correlation, atol=1e-12)
    np.testing.assert_allclose(found.multipoles, correlation @ legendre.T, atol=1e-12)
    assert found.projected_correlation is None
    assert count((points, weights), None, BOX, mu_edges=[0, 0.5]).multipoles is None


def test_each_coordinate_has_its_own_half_of_the_box():
    tree = kith.Tree(clumps(500, 1)[0], BOX, device=DEVICE)
    for line, undefined in {"y": [[0, 0], [1, 1]], "z": [[0, 1], [0, 1]]}.items():
        found = tree.pairs([0, 10, 48], pi_edges=[0, 10, 55], line_of_sight=line)
        np.testing.assert_array_equal(np.isnan(found.correlation), undefined)
        np.testing.assert_array_equal(np.isnan(found.projected_correlation), np.any(undefined, axis=1))


def test_single_precision_keeps_a_small_r_p_beside_a_large_pi():
    pair = np.float32([[600, 0, 800], [660, 0.01, 880]])
    found = kith.Tree(pair, device=DEVICE).pairs([0.009, 0.01], pi_edges=[99.99, 100.01], line_of_sight="midpoint")
    assert found.counts.tolist() == [[1]]


@pytest.mark.parametrize("name", SECOND_BINS)
@pytest.mark.parametrize(("line", "box"), [("x", BOX), ("midpoint", None)])
def test_the_same_bits_everywhere(name, line, box):
    points, weights = clumps(20_000, 1)
    points, options = points.astype(np.float32), {"line_of_sight": line, name: SECOND_BINS[name]}
    alone = count((points, weights), None, box, device="cpu", **options)

    def work(comm):
        share = [slice(0, 700), slice(0, 0), slice(700, None)][comm.rank]
        return count((points[share], weights[share]), None, box, comm, "cpu", **options)

    for found in [count((points, weights), None, box, **options), *kith.ThreadRanks(3).run(work)]:
        for member, values in vars(alone).items():
            np.testing.assert_array_equal(getattr(found, member), values)


def test_jax_traces_it():
    jax = pytest.importorskip("jax")
    points = clumps(500, 1)[0]

    def counted(x):
        found = kith.Tree(x, BOX).pairs(EDGES, mu_edges=[0, 0.5, 1], line_of_sight="x")
        return found.counts, found.correlation, found.multipoles

    with jax_x64():
        assert_same(jax.jit(counted)(points), counted(points))


def test_an_unknown_line_of_sight_is_named():
    with pytest.raises(ValueError, match="line_of_sight.*midpoint"):
        count(clumps(100, 1), None, mu_edges=[0, 1], line_of_sight="radial")


def assert_equals_corrfunc(found, theirs, times):
    """Corrfunc counts a pair within one set twice, and gives the mean weight."""
    np.testing.assert_array_equal(times * found.counts.ravel(), theirs["npairs"])
    np.testing.assert_allclose(times * found.weighted.ravel(), theirs["npairs"] * theirs["weightavg"], rtol=1e-10)


def corrfunc_sets(names, first, second):
    """Each set is (three columns, weights)."""
    arguments = {"autocorr": second is None, "nthreads": 1, "binfile": EDGES, "weight_type": "pair_product"}
    for number, (columns, weights) in enumerate(filter(None, [first, second]), 1):
        arguments |= {f"{name}{number}": np.array(column) for name, column in zip(names, columns)}
        arguments[f"weights{number}"] = weights
    return arguments


@pytest.mark.parametrize("box", [BOX, None])
@pytest.mark.parametrize("cross", [False, True])
def test_counts_along_an_axis_equal_corrfunc(box, cross):
    theory = pytest.importorskip("Corrfunc.theory")
    first, second = clumps(5000, 1), clumps(3000, 2) if cross else None
    given = corrfunc_sets("XYZ", *(each and (each[0].T, each[1]) for each in (first, second)))
    given |= {"periodic": box is not None, "boxsize": None if box is None else tuple(box)}
    by_pi, by_mu = (count(first, second, box, **{name: edges}) for name, edges in SECOND_BINS.items())
    assert_equals_corrfunc(by_pi, theory.DDrppi(pimax=20, **given), 2 - cross)
    assert_equals_corrfunc(by_mu, theory.DDsmu(mu_max=1, nmu_bins=12, **given), 2 - cross)


@pytest.mark.parametrize("cross", [False, True])
def test_counts_about_the_midpoint_equal_corrfunc(cross):
    mocks = pytest.importorskip("Corrfunc.mocks")
    survey = runpy.run_path(SURVEY)
    sets = [survey["mock"](np.random.default_rng(seed)) for seed in range(1 + cross)] + [None]
    first, second = (each and (each.positions(), each.weight) for each in sets[:2])
    given = corrfunc_sets(("RA", "DEC", "CZ"), *(each and (each[:3], each.weight) for each in sets[:2]))
    given |= {"cosmology": 1, "is_comoving_dist": True}
    by_pi, by_mu = (count(first, second, line_of_sight="midpoint", **{n: e}) for n, e in SECOND_BINS.items())
    assert_equals_corrfunc(by_pi, mocks.DDrppi_mocks(pimax=20, **given), 2 - cross)
    assert_equals_corrfunc(by_mu, mocks.DDsmu_mocks(mu_max=1, nmu_bins=12, **given), 2 - cross)


def test_the_survey_example_recovers_the_clustering_of_its_mock():
    _, _, w_p, expected, monopole, quadrupole = np.loadtxt(run(sys.executable, SURVEY).splitlines()).T
    np.testing.assert_allclose(w_p, expected, rtol=0.1)
    assert all(np.diff(monopole) < 0)
    assert all(quadrupole[1:] > 0)  # since the clumps point at the observer
