"""kith density --grid and --project. tests/bindings/test_python_grids.py compares the cells with exact integrals."""

import h5py
import numpy as np
import pytest
from manual import recipe
from runs import AREPO, MPC, MSUN, SIDE, A, H, assert_notices, matter, run, write

GAS = matter(0.05, count=2000) | {"Velocities": np.random.default_rng(1).normal(size=(2000, 3))}
TOTAL = GAS["Masses"].sum()


def cubic_spline(u):
    return 8 / np.pi * np.where(u < 0.5, 1 - 6 * u**2 + 6 * u**3, 2 * np.maximum(1 - u, 0) ** 3)


def load(kith):
    """The densities, and the edges on each axis."""
    with h5py.File(kith.folder / "out.hdf5") as file:
        return file["densities"][()], [edges[()] for edges in file["edges"].values()]


def pixels(kith, name):
    return np.asarray(pytest.importorskip("PIL.Image").open(kith.folder / name)).astype(int)


@pytest.fixture
def gas(kith):
    return write(kith.folder / "in.hdf5", {0: GAS | {"Heat": np.full(2000, 7.0)}}, AREPO)


def test_a_fine_grid_equals_the_scattered_sum_at_its_cells(kith, gas):
    words = ["--smoothing-length", 4, "--centre", "0,10,19.9", "--width", "1,0.5,0.25", "--field", "velocities"]
    found = run(kith, "density", gas, "--grid", "8,4,2", *words, ranks=3)
    densities, edges = load(kith)
    np.testing.assert_allclose([found["low"], found["high"]], [[-0.5, 9.75, 19.775], [0.5, 10.25, 20.025]])
    middles = np.stack(np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges), indexing="ij"), axis=-1)
    apart = (middles[..., None, :] - GAS["Coordinates"] + SIDE / 2) % SIDE - SIDE / 2
    terms = GAS["Masses"] * cubic_spline(np.linalg.norm(apart, axis=-1) / 4) / 4**3
    np.testing.assert_allclose(densities, terms.sum(-1), rtol=0.002)
    np.testing.assert_allclose(
        kith.load("out.hdf5", "means")[0], terms @ GAS["Velocities"] / densities[..., None], atol=0.001
    )


@pytest.mark.gpu
@pytest.mark.parametrize("words", ["--grid 7", "--project x --grid 2,9 --box none", "--project y --grid 40 --weighted"])
def test_mass_is_conserved_with_the_same_bytes_on_any_ranks(kith, gas, words):
    line = ["density", gas, *words.split(), "--field", "Heat,velocities"]
    found = run(kith, *line, "--plot", "one.png")
    densities, edges = load(kith)
    cell = np.prod([each[1] - each[0] for each in edges if len(each) > 2])
    assert (densities.sum() * cell, found["grid_mass"], found["total_mass"]) == pytest.approx((TOTAL,) * 3, rel=1e-12)
    heat, velocities = kith.load("out.hdf5", "means/Heat", "means/velocities")
    np.testing.assert_allclose(heat[densities > 0], 7, rtol=1e-9)
    momentum = cell * densities[densities > 0] @ velocities[densities > 0]
    np.testing.assert_allclose(momentum, GAS["Masses"] @ GAS["Velocities"], rtol=1e-10)

    kith.run(*line, "-o", "three.hdf5", "--plot", "three.png", ranks=3)
    for one, three in (("out.hdf5", "three.hdf5"), ("one.png", "three.png")):
        assert (kith.folder / one).read_bytes() == (kith.folder / three).read_bytes()


def test_a_projection_is_the_sum_of_a_grid_and_slabs_add_up(kith, gas):
    run(kith, "density", gas, "--grid", 16, "--shards", ranks=3)
    grid = load(kith)[0]
    slabs = []
    for region in ("all", "all,all,-5:5", "all,0:20,5:15"):
        run(kith, "density", gas, "--project", "z", "--grid", 16, "--region", region)
        slabs.append(load(kith)[0])
    np.testing.assert_allclose(slabs[0], grid.sum(axis=2) * SIDE / 16, rtol=1e-10)
    np.testing.assert_allclose(slabs[2], grid[..., 4:12].sum(axis=2) * SIDE / 16, rtol=1e-10)
    np.testing.assert_allclose(slabs[1] + slabs[2], slabs[0], rtol=1e-10)
    with h5py.File(kith.folder / "out.hdf5") as file:
        assert file["densities"].attrs["units"] == "(1e10 Msun/h) (cMpc/h)^-2"
        assert list(file["edges/z"]) == [5, 15]


def test_yt_opens_a_grid_as_the_manual_says(kith, gas, monkeypatch):
    pytest.importorskip("yt")
    kith.run("density", gas, "--grid", "8,6,4", "-o", "grid.hdf5")
    monkeypatch.chdir(kith.folder)
    ds = recipe("grids.md", "The output").ds
    assert ds.all_data().sum(("gas", "mass")).to_value("g") == pytest.approx(TOTAL * 1e10 * MSUN / H, rel=1e-10)
    np.testing.assert_allclose(ds.domain_width.to_value("cm"), SIDE * MPC * A / H, rtol=1e-10)
    densities = kith.load("grid.hdf5", "densities")[0]
    peak = (np.array(np.unravel_index(densities.argmax(), densities.shape)) + 0.5) / densities.shape
    np.testing.assert_allclose((ds.find_max(("gas", "density"))[1] / ds.domain_width).to_value(""), peak)


@pytest.mark.parametrize(
    ("words", "across", "up"),
    [
        ("--project z --grid 2100,64", 0, 1),
        ("--project x --grid 64", 1, 2),
        ("--grid 40", 0, 1),
        ("--columns 1,3 --grid 64", 0, 2),
    ],
)
def test_the_plot_is_brightest_where_the_mass_is(kith, words, across, up):
    point = kith.save("in.npy", np.array([[0.2, 0.7, 0.4]]))[0]
    found = kith.json("density", "in.npy", "--box", 1, "--smoothing-length", 0.1, *words.split(), "--plot", "map.png")
    panel = pixels(kith, found["plot"])[60 : 60 + 1024, 130 : 130 + 1024].sum(axis=2)
    rows, columns = np.nonzero(panel > 0.8 * panel.max())
    np.testing.assert_allclose([columns.mean() / 1024, 1 - rows.mean() / 1024], point[[across, up]], atol=0.01)


def test_one_huge_length_in_open_space_gets_a_notice(kith):
    write(kith.folder / "in.hdf5", {0: GAS | {"Reach": np.r_[1e6, np.ones(1999)]}}, AREPO)
    line = ["density", "in.hdf5", "--smoothing-lengths", "Reach", "--grid", 8]
    assert_notices(run(kith, *line))
    found = run(kith, *line, "--box", "none")
    assert_notices(found, "--region")
    assert found["grid_mass"] == pytest.approx(TOTAL, rel=1e-12)
    found = run(kith, *line, "--box", "none", "--region", "-1:21")
    assert (found["grid_mass"], found["notices"]) == (pytest.approx(TOTAL - GAS["Masses"][0], rel=1e-12), [])


def test_a_real_snapshot_keeps_its_mass(kith, data):
    path = data / "gadget4/snapshot_004.hdf5"
    with h5py.File(path) as file:
        total = file["Header"].attrs["MassTable"][0] * 32**3
    for words, cell in ((["--grid", 32], (50000 / 32) ** 3), (["--project", "z", "--grid", 128], (50000 / 128) ** 2)):
        run(kith, "density", path, "--types", 0, "--smoothing-lengths", "file", *words, ranks=3)
        assert load(kith)[0].sum() * cell == pytest.approx(total, rel=1e-12)


def test_a_dry_run_counts_the_cells(kith, gas):
    found = kith.json("density", gas, "--grid", 4096, "--field", "velocities", "--dry-run", "--device", "cpu")
    assert found["result_bytes"] == 4096**3 * 4 * 8 and not found["fits"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--grid 0", 2, "at least 1"),
        ("--project w", 2, "not one of x, y, z"),
        ("--plot map.png", 2, "--plot needs --grid or --project"),
        ("--project z --plot map.pdf", 2, "draws a PNG"),
        ("--grid 4 --mode gather", 2, "scatters"),
        ("--grid 4 --queries in.hdf5", 2, "excludes"),
        ("--grid 4 --region 1", 2, "not a range"),
        ("--grid 4 --region 18:2", 2, "run past the box"),
        ("--grid 4 --centre 1,1,1", 2, "--width"),
        ("--grid 4,4", 1, "--grid has 2 values"),
        ("--grid 4 --region 0:1,0:1", 1, "--region has 2 values"),
        ("--grid 4 --centre 1,1 --width 1", 1, "--centre has 2 coordinates"),
        ("--grid 4 --region 0:30 --plot map.png", 1, "more than the box's 20"),
        ("--project z --columns x,y", 1, "cannot be projected along z"),
        ("--project y --columns x,y --plot map.png", 1, "two or three axes"),
        ("--grid 60000", 1, "space"),
    ],
)
def test_wrong_options_are_named(kith, gas, words, status, message):
    assert message in kith.error("density", gas, *words.split(), "-o", "out.hdf5", status=status)


def test_a_grid_that_does_not_fit_in_memory_is_an_error_on_all_ranks(kith, gas):
    assert "memory" in kith.error("density", gas, "--grid", 60000, "--plot", "map.png", ranks=3)
