"""Arrays that carry units are converted or refused, and data frames behave as their arrays do."""

import warnings
from types import SimpleNamespace

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, grid_points, squares

# In Mpc, and with no distance near a radius or an edge, so that the rounding of a conversion changes nothing.
POINTS, QUERIES = np.random.default_rng(0).random((300, 3)), np.random.default_rng(1).random((20, 3))


@pytest.fixture(params=["unyt", "astropy.units", "pint", "pynbody"])
def tag(request):
    """A function that gives values a unit."""
    module = pytest.importorskip(request.param)
    if request.param == "pint":
        registry = module.UnitRegistry()
        return lambda values, unit: registry.Quantity(np.asarray(values)[()], unit)
    if request.param == "unyt":
        return lambda values, unit: module.unyt_array(np.asarray(values, float), unit.replace(" ", "*"))
    make = module.array.SimArray if request.param == "pynbody" else module.Quantity
    return lambda values, unit: make(np.asarray(values, float), unit)


def test_every_length_is_converted_to_the_unit_of_the_points(tag):
    warnings.simplefilter("error")
    tree = kith.Tree(tag(POINTS, "Mpc"), box=tag([1000, 1000, 0], "kpc"))
    box = (1, 1, 0)
    distances, indices = brute_knn(POINTS, 4, QUERIES, box)
    found = tree.knn(4, tag(QUERIES * 1000, "kpc"), max_distance=tag(120, "kpc"), attributes=[tag(POINTS, "kg")])
    np.testing.assert_allclose(found.distances, np.where(distances <= 0.12, distances, np.inf))
    assert_same([found.indices], [np.where(distances <= 0.12, indices, -1)])
    assert type(found.distances) is np.ndarray

    for link in (tag(70, "kpc"), tag(0.07, "Mpc"), 0.07):
        assert_same([tree.fof(link)], [brute_fof(POINTS, 0.07, box)])
    table = squares(POINTS, box=box)
    for radius in (tag(100, "kpc"), tag(np.full(300, 100), "kpc")):
        assert_same([tree.radius_counts(radius)], [(table <= 0.01).sum(axis=1)])
    for edges in (tag([0, 100], "kpc"), [0, tag(100, "kpc")]):
        assert tree.pairs(edges).counts[0] == ((table <= 0.01).sum() - 300) / 2


def test_other_particles_and_densities_follow_the_trees_own(tag):
    line = np.array([[x, 0.0, 0.0] for x in (1, 1.5, 2)])
    gas = kith.Particles(tag([[2250, 0, 0]], "kpc"), masses=tag([500], "g"))
    groups = kith.Tree(tag(line, "Mpc")).catalogue(
        0.6, 2, masses=tag([1, 1, 1], "kg"), attached=gas, overdensities=tag([1e-7], "g kpc**-3")
    )
    np.testing.assert_allclose([groups.masses[0], groups.centres[0, 0]], [3.5, 5.625 / 3.5])
    np.testing.assert_allclose(groups.overdensity_radii, [[(3.5 / 0.1 / (4 * np.pi / 3)) ** (1 / 3)]])


def test_what_cannot_be_converted_is_refused(tag):
    for call in (
        lambda: kith.fof(POINTS, tag(20, "kpc")),
        lambda: kith.fof(POINTS, 0.1, box=tag([1, 1, 1], "Mpc")),
        lambda: kith.knn(POINTS, 1, tag(QUERIES, "kpc")),
        lambda: kith.fof(tag(POINTS, "Mpc"), tag(20, "kg")),
        lambda: kith.Tree(tag(POINTS, "Mpc")).catalogue(0.1, overdensities=tag([1], "kg Mpc**-3")),
        lambda: kith.knn([tag([0, 0], "Mpc"), tag([1, 1], "kpc")], 1),
        lambda: kith.knn([[0, 0], [1, tag(1, "kpc")], [2, 2]], 1),
    ):
        with pytest.raises((ValueError, TypeError), match="unit"):
            call()


def test_comoving_and_physical_lengths_do_not_mix():
    unyt = pytest.importorskip("unyt")

    class CosmoArray(unyt.unyt_array):  # swiftsimio's arrays record this beside their unit.
        comoving = True

    physical = type("Physical", (CosmoArray,), {"comoving": False})
    with pytest.raises(ValueError, match="physical Mpc, which does not convert to comoving Mpc"):
        kith.knn(CosmoArray(POINTS, "Mpc"), 1, physical(QUERIES, "Mpc"))


def test_data_frames_are_their_arrays():
    pandas = pytest.importorskip("pandas")
    narrow = grid_points(300) + np.float32(4096)
    frame = pandas.DataFrame(QUERIES + 4096, columns=["dtype", "units", "to"], index=np.arange(20)[::-1])
    assert_same(kith.knn(pandas.DataFrame(narrow), 2, frame), kith.knn(narrow.astype("f8"), 2, QUERIES + 4096))
    with pytest.raises(ValueError, match="queries are float64 but the tree is float32"):
        kith.Tree(narrow).knn(1, frame)

    tree = kith.Tree(POINTS, box=pandas.Series([1, 1, 1], index=["x", "y", "z"]), ids=pandas.Series(range(300)))
    assert_same([tree.knn(3).indices], brute_knn(POINTS, 3, box=1)[1:])
    with pytest.raises(TypeError, match="edges must be a number"):  # not its column names, 0 and 1
        tree.pairs(edges=pandas.DataFrame([[0.1, 0.2]]))


def test_float64_in_any_container_makes_the_search_float64():
    holder = SimpleNamespace(__array_interface__=QUERIES.__array_interface__)
    for queries in (memoryview(QUERIES), holder):
        assert kith.knn(grid_points(50), 1, queries).distances.dtype == np.float64


def test_an_update_is_converted_to_the_unit_of_the_tree(tag):
    tree, moved = kith.Tree(tag(POINTS, "Mpc"), box=1), POINTS**2
    tree.update(tag(1000 * moved, "kpc"))
    assert_same([tree.fof(tag(100, "kpc"))], [brute_fof(moved, 0.1, box=1)])
    tree.update(POINTS)
    assert_same([tree.fof(tag(100, "kpc"))], [brute_fof(POINTS, 0.1, box=1)])
    with pytest.raises(ValueError, match="the tree's points have no unit"):
        kith.Tree(POINTS).update(tag(POINTS, "Mpc"))


def test_moves_keep_units(tag):
    tree, given = kith.Tree(POINTS, ids=np.arange(300)[::-1]), tag(POINTS, "kpc")
    (owned,) = tree.to_owners(given)
    (back,) = tree.to_callers(owned)
    for moved, plain in ((owned, POINTS[::-1]), (back, POINTS)):
        assert type(moved) is type(given)
        in_pc = moved.in_units("pc") if hasattr(moved, "in_units") else moved.to("pc")
        np.testing.assert_allclose(np.asarray(getattr(in_pc, "magnitude", in_pc)), 1000 * plain)
