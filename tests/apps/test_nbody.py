"""The example N-body code, against linear theory and against the kith command."""

import os
import signal

import h5py
import numpy as np
import pytest
from galaxies import assert_same_datasets, datasets
from programs import ranks_of, wait_for
from scipy.integrate import solve_ivp
from scipy.spatial import KDTree
from settings import PROGRAM

NBODY = PROGRAM.with_name("kith-nbody")
OMEGA = 0.3
SIDE = 32

pytestmark = pytest.mark.skipif(not NBODY.exists(), reason="kith-nbody was not built")


def simulate(kith, ranks=1, side=SIDE, **flags):
    """The particles of a run, in order of id."""
    words = [word for name, value in {"side": side, **flags}.items() for word in (f"--{name}", str(value))]
    done = kith.wait(kith.start([*kith.launcher(ranks), NBODY, *words]))
    assert done.returncode == 0, done.stderr
    with h5py.File(kith.folder / "snapshot.hdf5") as file:
        order = np.argsort(file["PartType1/ParticleIDs"][:])
        particles = {name: values[:][order] for name, values in file["PartType1"].items()}
    np.testing.assert_array_equal(particles["ParticleIDs"], np.arange(side**3))
    return particles


def displacements(particles, box):
    sites = (np.indices((SIDE,) * 3).reshape(3, -1).T + 0.25) * box / SIDE
    return (particles["Coordinates"] - sites + box / 2) % box - box / 2


def contrast_modes(vectors, box):
    """The modes of minus the divergence of a field on the lattice, and their wave numbers."""
    k = np.array(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(SIDE, box / SIDE)] * 3, indexing="ij"))
    modes = np.fft.fftn(vectors.T.reshape(3, SIDE, SIDE, SIDE), axes=(1, 2, 3)) / SIDE**3
    return (-1j * k * modes).sum(axis=0).ravel()[1:], np.linalg.norm(k, axis=0).ravel()[1:]


def linear_growth(start):
    """D(1) / D(start) and today's dlnD/dlna, from the equation of linear growth."""

    def slopes(log_a, state):
        omega = OMEGA / (OMEGA + (1 - OMEGA) * np.exp(3 * log_a))
        return [state[1], 1.5 * omega * state[0] - (2 - 1.5 * omega) * state[1]]

    growth, rate = solve_ivp(slopes, [np.log(start), 0], [1, 1], rtol=1e-8).y[:, -1]
    return growth, rate / growth


def test_weak_waves_grow_as_linear_theory_says(kith):
    box, sigma8 = 128, 0.05
    growth, rate = linear_growth(0.02)
    start = simulate(kith, steps=0, box=box, sigma8=sigma8)
    end = simulate(kith, ranks=3, steps=5, box=box, sigma8=sigma8)
    early, k = contrast_modes(displacements(start, box), box)
    late, _ = contrast_modes(displacements(end, box), box)
    flow, _ = contrast_modes(end["Velocities"], box)

    long = k < 1.8 * 2 * np.pi / box
    for found, expected in ((late, growth * early), (flow, 100 * rate * late)):
        assert np.linalg.norm((found - expected)[long]) < 0.02 * np.linalg.norm(expected[long])
    window = 3 * (np.sin(8 * k) - 8 * k * np.cos(8 * k)) / (8 * k) ** 3
    assert growth * np.linalg.norm(early * window) == pytest.approx(sigma8, rel=0.1)


def test_ranks_without_a_slab_change_nothing(kith):
    alone, shared = (simulate(kith, ranks=ranks, side=4, steps=3)["Coordinates"] for ranks in (1, 5))
    np.testing.assert_allclose(shared, alone, atol=1e-4)


def test_adopting_the_decomposition_changes_nothing(kith):
    # Even slabs would stay where they are. Here three ranks of seven get none, so Kith moves the particles.
    alone, shared = (simulate(kith, ranks=ranks, side=8, steps=22) for ranks in (1, 7))
    np.testing.assert_allclose(shared["Coordinates"], alone["Coordinates"], atol=1e-4)
    np.testing.assert_allclose(shared["Velocities"], alone["Velocities"], atol=1e-2)
    np.testing.assert_allclose(shared["Density"], alone["Density"], rtol=1e-4)
    with h5py.File(kith.folder / "snapshot.hdf5") as file:
        assert (np.diff(file["PartType1/ParticleIDs"][:]) < 0).any()  # The ranks began with ascending ids.


def test_the_command_finds_the_haloes_that_the_run_found(kith):
    box = 25
    particles = simulate(kith, ranks=2, steps=15, box=box)
    summary = kith.json("fof", "snapshot.hdf5", "--link-length", 0.2 * box / SIDE, "-o", "groups.hdf5", ranks=3)
    assert summary["groups"] == particles["GroupIndex"].max() + 1 > 20
    with h5py.File(kith.folder / "snapshot.hdf5") as snapshot, h5py.File(kith.folder / "groups.hdf5") as groups:
        np.testing.assert_array_equal(groups["Particles/GroupIndex"], snapshot["PartType1/GroupIndex"])
        mass = snapshot["Header"].attrs["MassTable"][1]
    assert kith.json("fof", "snapshot.hdf5")["link_length"] == pytest.approx(0.2 * box / SIDE, rel=1e-3)

    distances, _ = KDTree(particles["Coordinates"], boxsize=box).query(particles["Coordinates"][::50], 32)
    h = distances[:, -1]
    q = distances / h[:, None]
    spline = np.where(q < 0.5, 1 - 6 * q**2 * (1 - q), 2 * (1 - q) ** 3)
    np.testing.assert_allclose(particles["Density"][::50], mass * 8 / np.pi * spline.sum(axis=1) / h**3, rtol=1e-3)


def test_the_run_writes_the_commands_catalogue_and_ends_with_a_tree(kith):
    side, box = 24, 12
    simulate(kith, ranks=3, side=side, steps=15, box=box)
    catalogues = sorted(kith.folder.glob("haloes/groups_*/fof_subhalo_tab_*.0.hdf5"))
    spacing = box / side
    options = ["--link-length", 0.2 * spacing, "--subhaloes", "--softening", spacing / 4, "--overdensity", "200c"]
    assert kith.json("fof", "snapshot.hdf5", *options, "--no-densest", "-o", "groups.hdf5")["subhaloes"] > 10
    assert_same_datasets(catalogues[-1], kith.folder / "groups.hdf5")

    trees = datasets(kith.folder / "haloes/trees.hdf5")
    np.testing.assert_allclose(trees["TreeTimes/Time"], 0.02 + 0.98 * np.array([1, 2, 3]) / 3)
    lengths = [datasets(path)["Subhalo/SubhaloLen"] for path in catalogues]
    np.testing.assert_array_equal(np.sort(trees["TreeHalos/SubhaloLen"]), np.sort(np.concatenate(lengths)))
    progenitor = trees["TreeHalos/TreeMainProgenitor"][0]
    assert progenitor > 0 and trees["TreeHalos/SnapNum"][progenitor] == trees["TreeHalos/SnapNum"][0] - 1
    with h5py.File(kith.folder / "snapshot.hdf5") as file:
        assert all({"units", "description"} <= set(values.attrs) for values in file["PartType1"].values())


def test_a_bad_flag_is_named(kith):
    done = kith.wait(kith.start([NBODY, "--side", "many"]))
    assert done.returncode == 2
    assert "--side must be a whole number" in done.stderr
    assert not kith.files()


def test_a_signal_leaves_no_partial_snapshot(kith):
    job = kith.start(
        [*kith.launcher(2), NBODY, "--side", "16", "--steps", "100000"], env={"OMPI_MCA_odls_base_sigkill_timeout": "1"}
    )
    wait_for(job, kith.folder, "*.partial")
    for rank in ranks_of(job):
        os.kill(rank, signal.SIGUSR1)  # a batch system's warning, which not every mpirun passes on
    assert kith.wait(job, timeout=30).returncode != 0
    assert not kith.files()
