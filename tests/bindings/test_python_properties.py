"""The properties of groups and subhaloes, against NumPy, haloes that are built to known values, and Gadget-4."""

from types import SimpleNamespace

import kith
import numpy as np
import pytest
from halo_reference import (
    BALL,
    NFW_PEAK,
    Halo,
    assert_same_bits,
    concentration_of_sphere,
    nfw_mass,
    offsets,
    whole_catalogue,
)
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

pytestmark = pytest.mark.gpu

BOX = 20.0
PHYSICS = SimpleNamespace(gravitational_constant=2.0, scale_factor=0.5, hubble_rate=1.5, velocity_factor=0.7)
PROPERTIES = {
    "overdensities": [300.0, 900.0],
    "profile_radii": [0.1, 0.5, 1, 2],
    "apertures": [0.02, 0.1, 30],
    **dict.fromkeys(["spin", "shape", "vmax", "concentration"], True),
}
APERTURES = np.array(PROPERTIES["apertures"]) / PHYSICS.scale_factor


def directions(rng, count):
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def particles(rng, fraction, types, first_id, dtype):
    """Flattened, bound and turning clumps. The first lies across a corner of the box, and has a satellite."""
    centres = [[0.1, 19.9, 0], [0.8, 19.9, 0], *(np.arange(2, 18, 2)[:, None] + rng.random((8, 3)))]
    sizes = np.array([4000, 400, 900, 500, 200, 120, 80, 60, 50, 40]) * fraction
    x, v = [], []
    for number, (centre, size) in enumerate(zip(centres, sizes.astype(int))):
        radius = 0.1 if number == 1 else 0.06 * (size / fraction) ** (1 / 3)
        offset = radius * rng.random((size, 1)) ** 1.3 * directions(rng, size) * [1, 0.8, 0.5]
        x.append((centre + offset) % BOX)
        v.append(rng.normal(size=(size, 3)) * 8 + np.cross([3, 5, 20], offset) + (60 if number == 1 else 0))
    x, v = np.concatenate(x).astype(dtype), np.concatenate(v).astype(dtype)
    fields = {
        "positions": x,
        "velocities": v,
        "masses": rng.uniform(0.5, 1.5, len(x)).astype(dtype),
        "types": rng.choice(types, len(x)),
    }
    order = rng.permutation(len(x))
    return {name: values[order] for name, values in fields.items()} | {"ids": first_id + np.arange(len(x))}


def universe(dtype, **more):
    """The arguments of a catalogue, and all particles that can be members, by id."""
    rng = np.random.default_rng(5)
    dark = particles(rng, 1, [1], 0, dtype)
    baryons = particles(np.random.default_rng(5), 0.3, [0, 4], len(dark["ids"]), dtype)
    background = kith.Particles((BOX * rng.random((3000, 3))).astype(dtype), masses=np.full(3000, 2.0))
    options = {"box": BOX, "link_length": 0.12, "attached": kith.Particles(**baryons), "background": background}
    every = {name: np.concatenate([dark[name], baryons[name]]) for name in dark}
    return dark | options | vars(PHYSICS) | PROPERTIES | more, SimpleNamespace(**every)


def halo_of(every, ids, centre):
    velocities = PHYSICS.velocity_factor * every.velocities[ids].astype(float)
    x = offsets(every.positions[ids], centre, BOX)
    return Halo(x, velocities, every.masses[ids].astype(float), every.types[ids], PHYSICS)


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)


def check_what_both_have(table, row, halo):
    assert_close(table.spins[row], halo.spin())
    spheres = zip(table.overdensity_radii[row], table.overdensity_masses[row])
    assert_close(table.spin_parameters[row], [halo.spin_parameter(*sphere) for sphere in spheres])
    ratios, axes = halo.shape()
    assert_close(table.axis_ratios[row], ratios)
    assert_close(table.axes[row], axes)
    assert_close([table.vmax[row], table.vmax_radii[row]], halo.vmax())
    assert_close(table.aperture_masses[row], halo.mass_within(APERTURES))
    assert_close(table.aperture_masses_by_type[row], halo.by_type(lambda part: part.mass_within(APERTURES)))
    assert table.aperture_masses[row, -1] == table.masses[row]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_groups_match_numpy(dtype):
    options, every = universe(dtype)
    groups = whole_catalogue(**options)
    assert groups.total_groups >= 9
    background = options["background"]
    positions = np.concatenate([every.positions, background.positions])
    masses = np.concatenate([every.masses, background.masses])
    for group, centre in enumerate(groups.overdensity_centres):
        check_what_both_have(groups, group, halo_of(every, groups.members(group), centre))
        radii, spheres = np.linalg.norm(offsets(positions, centre, BOX), axis=1), groups.overdensity_radii[group]
        inside = [masses[radii <= multiple * spheres[0]].sum() for multiple in PROPERTIES["profile_radii"]]
        assert_close(groups.profiles[group], inside)
        assert_close(groups.concentrations[group], [concentration_of_sphere(radii, masses, each) for each in spheres])
    assert np.array_equal(groups.profiles[:, 2], groups.overdensity_masses[:, 0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_subhaloes_match_numpy(dtype):
    options, every = universe(dtype, subhaloes=True, softening=0.01)
    groups = whole_catalogue(**options)
    found = groups.subhaloes
    assert found.total >= 10 and groups.subhalo_counts[0] >= 2
    for row, centre in enumerate(found.positions):
        halo = halo_of(every, found.members(row), centre)
        check_what_both_have(found, row, halo)
        assert_close(found.masses[row], halo.m.sum())
        assert_close(found.masses_by_type[row], halo.by_type(lambda part: part.m.sum()))
        assert_close(found.sizes_by_type[row], np.bincount(halo.types, minlength=6))
        assert_close(found.centres[row], (centre + halo.mean(halo.x)) % BOX)
        assert_close(found.velocities[row], halo.mean(halo.v))
        assert_close(found.velocity_dispersions[row], halo.dispersion())
        assert_close(found.half_mass_radii[row], halo.half_mass_radius())
        assert_close(found.half_mass_radii_by_type[row], halo.by_type(Halo.half_mass_radius))
        radii, masses = np.transpose([halo.own_sphere(density) for density in PROPERTIES["overdensities"]])
        assert_close([found.overdensity_radii[row], found.overdensity_masses[row]], [radii, masses])
        assert_close(found.profiles[row], halo.mass_within(radii[0] * np.array(PROPERTIES["profile_radii"])))
        assert_close(
            found.concentrations[row], [halo.concentration_of_peak(each) for each in PROPERTIES["overdensities"]]
        )
    for group, centre in enumerate(groups.positions):
        check_what_both_have(groups, group, halo_of(every, groups.members(group), centre))


@pytest.mark.parametrize("subhaloes", [False, True])
def test_any_ranks_give_the_bits_of_one_cpu_core(subhaloes):
    options, _ = universe("float32", subhaloes=subhaloes, softening=0.01)
    alone = whole_catalogue(**options, device="cpu")
    for shares in [(1,), (3, 0, 1), (0, 1, 2, 0, 1, 1, 5)]:  # On seven, the largest halo covers whole ranks.
        assert_same_bits(whole_catalogue(**options, shares=shares), alone)


def test_members_at_one_distance_count_together_in_any_order():
    lattice = np.indices((9, 9, 9)).reshape(3, -1).T - 4.0
    masses = np.random.default_rng(0).choice([0, 1, 50.0], len(lattice))
    options = {"link_length": 1, "vmax": True, "apertures": [0.5, 1, 2], "members": False, **vars(PHYSICS)}
    fields = {"positions": lattice, "masses": masses, "potentials": (lattice**2).sum(axis=1), "ids": np.arange(729)}
    groups = whole_catalogue(box=None, **fields, **options)
    halo = Halo(lattice, lattice, masses, masses, PHYSICS)
    assert_close([groups.vmax[0], groups.vmax_radii[0]], halo.vmax())
    assert_close(groups.aperture_masses[0], halo.mass_within([1, 2, 4]))
    backward = {name: values[::-1] for name, values in fields.items()}
    assert_same_bits(whole_catalogue(box=None, shares=(1,) * 5, **backward, **options), groups)


def nfw_sphere(concentration, count=40000):
    """Of radius 1, with its centre first. The radii are quantiles, so the profile has no noise."""
    grid = np.linspace(0, 1, 100001)
    radii = np.interp(np.arange(count) / count, nfw_mass(concentration * grid) / nfw_mass(concentration), grid)
    return radii[:, None] * directions(np.random.default_rng(1), count), radii


@pytest.mark.parametrize("concentration", [3, 8, 25])
def test_an_nfw_sphere_has_its_concentration_vmax_and_profile(concentration):
    positions, radii = nfw_sphere(concentration)
    mass, multiples = len(radii), np.array([0.1, 0.3, 0.9])
    asked = {"vmax": True, "concentration": True, "profile_radii": multiples, "overdensities": [mass / BALL]}
    groups = whole_catalogue(positions, None, link_length=0.2, potentials=radii, gravitational_constant=3, **asked)
    assert_allclose(groups.overdensity_radii, [[1]], rtol=1e-4)
    assert_allclose(groups.concentrations, [[concentration]], rtol=1e-3)
    assert_allclose(groups.profiles, [mass * nfw_mass(concentration * multiples) / nfw_mass(concentration)], atol=2)
    peak = NFW_PEAK / concentration
    assert_allclose(groups.vmax_radii, [peak], rtol=0.01)
    assert_allclose(groups.vmax, [np.sqrt(3 * mass * nfw_mass(NFW_PEAK) / nfw_mass(concentration) / peak)], rtol=1e-4)


def test_a_bound_nfw_sphere_is_a_subhalo_of_its_concentration():
    positions, radii = nfw_sphere(8, count=5000)
    gravity = {"velocities": np.zeros_like(positions), "gravitational_constant": 1, "softening": 0.005}
    asked = {"subhaloes": True, "concentration": True, "overdensities": [len(radii) / BALL]}
    found = whole_catalogue(positions, None, link_length=0.4, **gravity, **asked).subhaloes
    assert_allclose(found.overdensity_radii[0], [1], rtol=0.02)
    assert_allclose(found.concentrations[0], [8], rtol=0.1)


def ball():
    """Of radius 1 and even density, and with the symmetry of a cube."""
    lattice = (np.indices((41, 41, 41)).reshape(3, -1).T - 20) / 20
    return lattice[np.linalg.norm(lattice, axis=1) <= 1]


def test_an_ellipsoid_across_the_faces_of_the_box_has_its_axes():
    axes = Rotation.from_rotvec([0.3, -0.2, 0.4]).as_matrix()[[1, 2, 0]]  # The largest component of each is positive.
    groups = whole_catalogue(ball() * [3, 1.8, 0.6] @ axes % BOX, BOX, link_length=0.2, shape=True)
    assert_close(groups.axis_ratios, [[0.6, 0.2]])
    assert_close(groups.axes, [axes])


def test_a_rigid_ball_has_its_spin():
    positions, turning = ball(), np.array([1.0, -2, 2])
    mass, (gravity, a, _, factor) = len(positions), vars(PHYSICS).values()
    fields = {"velocities": np.cross(turning, a * positions) / factor + 50, "potentials": (positions**2).sum(axis=1)}
    spheres = {"overdensities": [mass / (BALL * 1.1**3)]}
    groups = whole_catalogue(positions, None, link_length=0.06, spin=True, **fields, **spheres, **vars(PHYSICS))
    spin = 2 / 5 * a**2 * turning
    assert_allclose(groups.spins, [spin], rtol=5e-3)
    assert_allclose(groups.spin_parameters, [[np.linalg.norm(spin) / np.sqrt(2 * gravity * mass * a * 1.1)]], rtol=5e-3)


@pytest.mark.parametrize("shares", [(1,), (1, 0, 1)])
def test_haloes_with_no_size_or_no_mass_and_catalogues_with_no_haloes(shares):
    positions = np.concatenate([np.full((30, 3), 5.0), np.arange(25)[:, None] * [0.01, 0, 0], np.full((3, 3), 9.0)])
    fields = {"masses": np.repeat([1.0, 0, 1], [30, 25, 3]), "velocities": positions}
    options = {"link_length": 0.1, **fields, **PROPERTIES, **vars(PHYSICS)}
    groups = whole_catalogue(positions, BOX, shares, min_members=1, **options)
    assert groups.sizes.tolist() == [30, 25, 3]
    assert_allclose(groups.axis_ratios, [[np.nan] * 2, [0, 0], [np.nan] * 2])
    assert_allclose(groups.spin_parameters, [[0, 0], [np.nan] * 2, [0, 0]])
    assert np.isnan(groups.concentrations).all()
    assert not (groups.vmax.any() or groups.vmax_radii.any() or groups.spins.any())
    assert groups.aperture_masses.tolist() == [[30] * 3, [0] * 3, [3] * 3]

    none = whole_catalogue(positions, BOX, shares, min_members=100, subhaloes=True, softening=0.1, **options)
    for table in (none, none.subhaloes):
        assert (table.axes.shape, table.profiles.shape, table.vmax.shape) == ((0, 3, 3), (0, 4), (0,))


def test_subhaloes_with_gadgets_members_have_its_columns(data):
    h5py = pytest.importorskip("h5py")
    with h5py.File(data / "subfind/snapshot_005.hdf5") as file:
        a, mass = file["Header"].attrs["Time"], file["Header"].attrs["MassTable"][1]
        x, v, ids = (file["PartType1"][name][:] for name in ("Coordinates", "Velocities", "ParticleIDs"))
    with h5py.File(data / "subfind/no_history/fof_subhalo_tab_005.hdf5") as file:
        gadget = {name.removeprefix("Subhalo"): values[:] for name, values in file["Subhalo"].items()}
        listed = file["IDs/ID"][:]
    fields = {"velocities": v, "ids": ids, "masses": np.full(len(x), mass), "types": np.ones(len(x), int)}
    physics = {"scale_factor": a, "velocity_factor": np.sqrt(a), "hubble_rate": 100 * np.sqrt(0.308 / a**3 + 0.692)}
    gravity = {"subhaloes": True, "gravitational_constant": 43.0187, "softening": 0.007}
    found = whole_catalogue(x, 10.0, link_length=2 / 44, min_members=32, **fields, **physics, **gravity).subhaloes

    ours = {frozenset(found.members(row).tolist()): row for row in range(found.total)}
    lists = (frozenset(listed[at : at + size].tolist()) for at, size in zip(gadget["OffsetType"][:, 1], gadget["Len"]))
    pairs = [(ours[members], row) for row, members in enumerate(lists) if members in ours]
    rows, theirs = np.transpose(
        [pair for pair in pairs if np.allclose(found.positions[pair[0]], gadget["Pos"][pair[1]])]
    )
    assert len(rows) > 100
    columns = {"masses": "Mass", "masses_by_type": "MassType", "sizes_by_type": "LenType", "centres": "CM"}
    columns |= {"velocity_dispersions": "VelDisp", "vmax": "Vmax", "vmax_radii": "VmaxRad"}
    for name, column in columns.items():
        assert_allclose(getattr(found, name)[rows], gadget[column][theirs], rtol=1e-5, err_msg=name)
    assert_allclose(found.velocities[rows], gadget["Vel"][theirs], rtol=1e-5, atol=1e-4)
    assert_allclose(found.spins[rows], gadget["Spin"][theirs], rtol=1e-4, atol=1e-5)
    odd = found.sizes[rows] % 2 == 1  # With an even size, rounding decides which particle Gadget-4 takes.
    assert_allclose(found.half_mass_radii[rows[odd]], gadget["HalfmassRad"][theirs[odd]], rtol=1e-5)
    assert_allclose(found.half_mass_radii_by_type[rows[odd]], gadget["HalfmassRadType"][theirs[odd]], rtol=1e-5)
