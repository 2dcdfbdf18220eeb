"""Runs the fenced blocks of docs/tutorial.md as they stand, and checks their results. The indented ones install Kith.

To renew the page's figures, run this with --basetemp=FOLDER and copy the PNG files from there to docs/images.
"""

import os
import re
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from manual import blocks
from programs import run
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from settings import PROGRAM, ROOT
from slurm import scratch_cluster, wait_for_jobs

PAGE = (ROOT / "docs/tutorial.md").read_text()
AT_HOME, ON_A_CLUSTER = PAGE.split("\n## The same on a cluster\n")
SIDE, BOX = 64, 32
CRITICAL_DENSITY = 27.7537  # in 1e10 Msun/h and Mpc/h

pytestmark = pytest.mark.skipif(not PROGRAM.with_name("kith-nbody").exists(), reason="kith-nbody was not built")


def shell(code, folder, environment):
    paths = {"KITH_ROOT": str(ROOT), "PATH": f"{PROGRAM.parent}:{environment['PATH']}"}
    return run("bash", "-euo", "pipefail", "-c", code, cwd=folder, env={**environment, **paths})


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The page's Python variables, its folder, and the particles."""
    pytest.importorskip("matplotlib").use("agg")
    folder, variables = tmp_path_factory.mktemp("tutorial"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for language, code, _ in blocks(AT_HOME):
            exec(code, variables) if language == "python" else shell(code, folder, os.environ)
    variables["plt"].close("all")
    with h5py.File(folder / "snapshot.hdf5") as file:
        positions = file["PartType1/Coordinates"][:].astype(np.float64) % BOX
    mass = 0.3 * CRITICAL_DENSITY * (BOX / SIDE) ** 3
    return SimpleNamespace(**variables, folder=folder, positions=positions, particle_mass=mass)


def separations(a, b):
    return np.abs((a - b + BOX / 2) % BOX - BOX / 2)


def test_it_makes_the_figures_that_it_shows(done):
    shown = re.findall(r"\]\(images/(.*?)\)", PAGE)
    assert len(shown) == 4
    for name in [*shown, "haloes.png"]:
        assert done.plt.imread(done.folder / name).std() > 0.05


def test_the_mass_function_is_that_of_scipys_groups(done):
    i, j = KDTree(done.positions, boxsize=BOX).query_pairs(0.2 * BOX / SIDE, output_type="ndarray").T
    sizes = np.bincount(connected_components(coo_array((np.ones(len(i)), (i, j)), shape=(SIDE**3,) * 2))[1])
    masses = np.sort(sizes[sizes >= 20])[::-1] * done.particle_mass
    assert done.volume == BOX**3
    assert len(done.samples["groups"]) == pytest.approx(len(masses), abs=2)  # Kith links in float32.
    np.testing.assert_allclose(done.samples["groups"][:20], masses[:20], rtol=0.01)
    assert 1e13 < 1e10 * masses[0] < 1e15
    assert 0 < len(done.samples["satellites"]) < len(masses)


def test_the_profile_is_that_of_the_particles_and_falls_outward(done):
    distances = np.linalg.norm(separations(done.positions, done.groups["GroupPos"][0]), axis=1)
    shells = 4 / 3 * np.pi * np.diff(done.edges**3)
    counts = np.histogram(distances, done.edges)[0]
    np.testing.assert_allclose(done.densities * shells / done.particle_mass, counts, atol=1.5, rtol=1e-3)
    assert done.critical_density == pytest.approx(CRITICAL_DENSITY, rel=1e-3)
    inside = (distances <= done.r200).sum() * done.particle_mass
    assert inside / (4 / 3 * np.pi * done.r200**3) == pytest.approx(200 * CRITICAL_DENSITY, rel=2e-3)
    assert done.densities[done.radii > 0.1][0] > 10 * done.densities[-1] > 0


def test_the_main_branch_grows_into_the_largest_halo(done):
    masses, times = done.tree["SubhaloMass"][done.branch], done.scale_factors[done.branch]
    assert masses[0] == pytest.approx(done.subhaloes["SubhaloMass"][0], rel=0.05)
    assert times[0] == pytest.approx(1) and times[-1] < 0.4 and (np.diff(times) < 0).all()
    assert masses[-1] < masses[0] / 4
    positions = done.tree["SubhaloPos"][done.branch]
    assert np.linalg.norm(separations(positions[1:], positions[:-1]), axis=1).max() < 2


def brute_force_w_p(positions, edges, depth=8):
    i, j = np.triu_indices(len(positions), 1)
    x, y, z = separations(positions[i], positions[j]).T
    counts = np.histogram(np.hypot(x, y)[z <= depth], edges)[0]
    return 2 * depth * (counts / (len(i) * np.pi * np.diff(edges**2) * 2 * depth / BOX**3) - 1)


def test_w_p_is_that_of_brute_force(done):
    np.testing.assert_allclose(done.w_p, brute_force_w_p(done.subhaloes["SubhaloPos"], done.bins), atol=0.1)
    with h5py.File(done.folder / "wp-matter.hdf5") as file:
        of_matter = file["projected_correlation"][:]
    sample = np.random.default_rng(0).choice(done.positions, 3000, replace=False)
    np.testing.assert_allclose(of_matter, brute_force_w_p(sample, done.bins), rtol=0.3, atol=1)
    assert (np.diff(of_matter) < 0).all() and of_matter[-1] > 0


def test_a_cluster_gives_the_same_files(done):
    with scratch_cluster() as environment:
        for _, code, _ in blocks(ON_A_CLUSTER):
            shell(code, done.folder, environment)
            wait_for_jobs(environment)
        assert run("squeue", "--noheader", "--states=all", "--format=%T", env=environment).split() == ["COMPLETED"] * 2
    copies = list(done.folder.glob("cluster/*.hdf5"))
    assert len(copies) == 3
    assert all(copy.read_bytes() == (done.folder / copy.name).read_bytes() for copy in copies)
