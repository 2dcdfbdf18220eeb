"""Subhaloes as Python gives them: members, kinds of arrays, units, and the options that are refused."""

import pickle

import kith
import numpy as np
import pytest
from bindings_support import host
from halo_reference import whole_catalogue
from numpy.testing import assert_allclose

pytestmark = pytest.mark.gpu


def block(*shape):
    return np.indices(shape).reshape(3, -1).T - np.array(shape) // 2


# A block at rest with a satellite that passes beside it, and far away a cube and a stream that is not bound.
POSITIONS = np.concatenate(
    [block(9, 5, 3), block(3, 3, 3) + np.array([6, 0, 0]), block(4, 4, 4) + 30, block(25, 1, 1) - 30], dtype="float32"
)
VELOCITIES = np.zeros_like(POSITIONS)
VELOCITIES[135:162, 1], VELOCITIES[226:, 1] = 100, 100 * np.arange(25)
SUBHALOES = [range(135), range(135, 162), range(162, 226)]
FIELDS = {"velocities": VELOCITIES, "candidates": np.repeat([-1, 0, -1], [135, 27, 89])}
OPTIONS = {"link_length": 1.1, "subhaloes": True, "gravitational_constant": 2, "softening": 0.1}


def test_members_are_ids_in_arrays_of_the_callers_kind(convert):
    fields = {name: convert(values) for name, values in FIELDS.items()}
    groups = kith.Tree(convert(POSITIONS)).catalogue(
        ids=convert(1000 + np.arange(251)), shape=True, **fields, **OPTIONS
    )
    found = groups.subhaloes
    assert type(found.members(0)) is type(found.axes) is type(convert(POSITIONS))
    assert [sorted(host(found.members(row)) - 1000) for row in range(found.total)] == [list(s) for s in SUBHALOES]
    assert host(found.members(1))[0] == host(found.most_bound_ids)[1] == 1000 + 135 + 13
    assert sorted(host(groups.members(0)) - 1000) == list(range(162))
    assert host(groups.members(-1)).tolist() == list(range(1226, 1251))
    assert host(groups.subhalo_counts).tolist() == [2, 1, 0] and host(groups.first_subhaloes).tolist() == [0, 2, -1]


def test_a_group_with_no_subhalo_has_an_empty_sphere_round_its_centre_of_mass():
    asked = {"overdensities": [0.01], "profile_radii": [1], "spin": True, "concentration": True, "apertures": [2]}
    groups = whole_catalogue(POSITIONS, None, **FIELDS, **OPTIONS, **asked)
    assert groups.profiles.tolist() == groups.overdensity_masses.tolist() == [[162], [64], [0]]
    assert np.isnan([groups.spin_parameters[2], groups.concentrations[2]]).all()
    assert groups.aperture_masses[2] == 5


def test_members_says_why_it_cannot_answer():
    tree = kith.Tree(POSITIONS)
    groups = pickle.loads(pickle.dumps(tree.catalogue(**FIELDS, **OPTIONS)))
    with pytest.raises(IndexError, match="there is no subhalo 3; the catalogue has 3"):
        groups.subhaloes.members(3)
    with pytest.raises(ValueError, match="no member list"):
        tree.catalogue(members=False, **FIELDS, **OPTIONS).subhaloes.members(0)
    assert tree.catalogue(1.1).subhaloes is None


def test_joined_blocks_give_the_members_that_no_rank_holds():
    def work(comm):
        fields = {name: np.array_split(values, comm.size)[comm.rank] for name, values in FIELDS.items()}
        return kith.Tree(np.array_split(POSITIONS, comm.size)[comm.rank], comm=comm).catalogue(**fields, **OPTIONS)

    blocks = kith.ThreadRanks(5).run(work)
    for groups in blocks:
        with pytest.raises(LookupError, match=r"does not hold all of group 0.*Catalogue\.join"):
            groups.members(0)
    found = kith.Catalogue.join(blocks).subhaloes
    assert [sorted(found.members(row)) for row in range(3)] == [list(members) for members in SUBHALOES]
    with pytest.raises(ValueError, match="all ranks, in order"):
        kith.Catalogue.join(blocks[::-1])


def test_constants_and_lengths_are_converted_to_the_units_of_the_particles():
    unyt = pytest.importorskip("unyt")
    kpc, speed, mass = unyt.kpc, unyt.km / unyt.s, unyt.Unit("Msun")
    masses, energies = np.full(251, 5e5), np.where(np.arange(251) == 0, 1e4, 1.0)
    plain = {"gravitational_constant": 4.3e-6, "hubble_rate": 0.07, "softening": 0.1, "apertures": [1.2, 2.1]}
    expected = whole_catalogue(POSITIONS, None, masses=masses, internal_energies=energies, **FIELDS, **OPTIONS | plain)
    options = {
        **FIELDS,
        **OPTIONS,
        "masses": masses * mass,
        "velocities": VELOCITIES * speed,
        "internal_energies": 1e6 * energies * (unyt.m / unyt.s) ** 2,
        "gravitational_constant": 4.3e-3 * unyt.pc * speed**2 / mass,
        "hubble_rate": 70 * speed / unyt.Mpc,
        "softening": 100 * unyt.pc,
        "apertures": [1200, 2100] * unyt.pc,
    }
    tree = kith.Tree(POSITIONS * kpc)
    found = tree.catalogue(**options).subhaloes
    assert found.sizes.tolist() == [134, 27, 64]
    for name in ("vmax", "velocity_dispersions", "aperture_masses"):
        assert_allclose(getattr(found, name), getattr(expected.subhaloes, name), rtol=1e-6)
    with pytest.raises(ValueError, match="profile_radii has the unit kpc"):
        tree.catalogue(**options, overdensities=[1], profile_radii=[1] * kpc)
    with pytest.raises(ValueError, match=r"hubble_rate has the unit km/s, which does not convert"):
        tree.catalogue(**options | {"hubble_rate": unyt.unyt_quantity(70, speed)})


PLAIN = {"subhaloes": False, "candidates": None}
GAS = kith.Particles(POSITIONS, **FIELDS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"velocities": None}, "subhaloes need velocities"),
        ({"velocities": VELOCITIES[:, :2]}, "velocities of 3 components, not 2"),
        ({"gravitational_constant": 0}, "subhaloes need gravitational_constant"),
        ({"gravitational_constant": -1}, "gravitational_constant must be positive"),
        ({"softening": None}, "give softening, or softenings"),
        ({"softening": None, "softenings": np.ones(251), "attached": GAS}, "attached particles need a softening"),
        ({"softening": 0}, "softening must be positive and finite, not 0"),
        ({"softening": [1, 2]}, "one for each of the 6 types"),
        ({"softenings": np.zeros(251)}, "item 0 of the softenings"),
        ({"internal_energies": np.ones(3)}, "3 internal energies for 251 points"),
        ({"attached": kith.Particles(POSITIONS, velocities=VELOCITIES)}, "candidates must be given alike"),
        ({"subhaloes": False}, "subhaloes were not asked for"),
        ({"scale_factor": 0}, "scale_factor must be positive"),
        ({"velocity_factor": np.inf}, "velocity_factor must be positive and finite"),
        ({"hubble_rate": np.nan}, "hubble_rate must be finite"),
        ({"density_neighbours": 1}, "density_neighbours must be at least 2"),
        ({"link_neighbours": 1}, "link_neighbours must be at least 2"),
        ({"members": False, "member_indices": True}, "member_indices need members"),
        ({**PLAIN, "spin": True, "velocities": None}, "spins need velocities"),
        ({**PLAIN, "spin": True, "overdensities": [1], "gravitational_constant": 0}, "spin parameters need grav"),
        ({**PLAIN, "vmax": True, "gravitational_constant": 0}, "circular velocities need gravitational_constant"),
        ({"concentration": True}, "they need overdensities"),
        ({"profile_radii": [1]}, "they need overdensities"),
        ({"apertures": [2, 1]}, "apertures must ascend, but 1 follows 2"),
        ({"apertures": [-1]}, "apertures must be positive"),
    ],
)
def test_bad_options_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        kith.Tree(POSITIONS).catalogue(**FIELDS | OPTIONS | change)


@pytest.mark.parametrize("asked", ["subhaloes", "spin", "shape", "vmax", "apertures"])
def test_a_plane_has_no_subhaloes_or_properties(asked):
    with pytest.raises(ValueError, match="need 3 dimensions, but the points have 2"):
        kith.Tree(POSITIONS[:, :2]).catalogue(1, **{asked: 1})
