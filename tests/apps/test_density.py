"""kith density at points, against dense sums and the smoothing lengths and densities of real runs."""

import sys

import h5py
import numpy as np
import pytest
from runs import assert_notices, run, write
from settings import ROOT

sys.path.append(str(ROOT / "tests/bindings"))
from density_reference import KERNELS, dense_density

COUNT = 400
RANDOM = np.random.default_rng(3)
POINTS, MASSES = RANDOM.random((COUNT, 3)) ** 2, 1 + RANDOM.random(COUNT)
LENGTHS = RANDOM.uniform(0.05, 0.2, COUNT)
GAS = {"Coordinates": POINTS, "Masses": MASSES}
SWIFT = {"Code": "SWIFT"}


def snapshot(kith, fields=None, header=None, dark=False, **groups):
    types = {0: GAS | (fields or {})} | ({1: GAS} if dark else {})
    return write(kith.folder / "in.hdf5", types, {"BoxSize": 1.0} | (header or {}), **groups)


def assert_densities(kith, **options):
    found = kith.load("out.hdf5", "smoothing_lengths", "densities")
    for values, expected in zip(found, dense_density(POINTS, 1, masses=MASSES, **options), strict=True):
        np.testing.assert_allclose(values, expected, rtol=1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("words", "options", "ranks"),
    [
        *((f"--kernel {name}", {"kernel": name}, 1) for name in KERNELS),
        ("--kernel gaussian --gaussian-cutoff 4", {"kernel": "gaussian", "gaussian_cutoff": 4}, 1),
        ("-k 50 --weighted --kernel wendland-c4", {"k": 50, "weighted": True, "kernel": "wendland_c4"}, 3),
        ("--smoothing-length 0.15 --exclude-self", {"smoothing_lengths": 0.15, "exclude_self": True}, 1),
        ("--smoothing-lengths Reach", {"smoothing_lengths": LENGTHS}, 1),
        ("--smoothing-lengths Reach --mode scatter", {"smoothing_lengths": LENGTHS, "mode": "scatter"}, 3),
        ("-k 20 --mode scatter --exclude-self", {"k": 20, "mode": "scatter", "exclude_self": True}, 1),
    ],
)
def test_densities_equal_dense_sums(kith, words, options, ranks):
    found = run(kith, "density", snapshot(kith, {"Reach": LENGTHS}), *words.split(), ranks=ranks)
    assert_densities(kith, **options)
    assert (found["mode"], found["notices"]) == (options.get("mode", "gather"), [])


@pytest.mark.parametrize("mode", ["gather", "scatter"])
def test_with_queries_the_lengths_are_those_of_their_owners(kith, mode):
    queries, own = RANDOM.random((30, 3)), RANDOM.uniform(0.2, 0.4, 30)
    np.savetxt(
        kith.folder / "at.csv", np.column_stack([queries, own]), delimiter=",", header="x,y,z,Reach", comments=""
    )
    words = ["--queries", "at.csv", "--smoothing-lengths", "Reach", "--mode", mode]
    run(kith, "density", snapshot(kith, {"Reach": LENGTHS}), *words, ranks=3)
    assert_densities(kith, queries=queries, mode=mode, smoothing_lengths=own if mode == "gather" else LENGTHS)


def test_several_fields_each_get_a_dataset(kith):
    fields = {"Velocities": POINTS[::-1].astype("f4"), "Heat": LENGTHS, "Kind": np.arange(COUNT) % 3}
    run(kith, "density", snapshot(kith, fields), "--field", "Kind,velocities,Heat", "--mode", "scatter", ranks=3)
    expected = dense_density(POINTS, 1, masses=MASSES, field=np.column_stack(list(fields.values())), mode="scatter")[2]
    with h5py.File(kith.folder / "out.hdf5") as file:
        means = [file["means"][name] for name in ("velocities", "Heat", "Kind")]
        assert [dataset.shape for dataset in means] == [(COUNT, 3), (COUNT,), (COUNT,)]
        assert "Heat" in means[1].attrs["description"]
        np.testing.assert_allclose(np.column_stack(means), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "header", "groups", "factor", "notices"),
    [
        ("SmoothingLength", {}, {"Parameters": {"Hubble": 0.1}}, 1, []),
        ("SmoothingLength", {}, {"Parameters": {"Hubble": 0.1}, "Config": {"WENDLAND_C4_KERNEL": ""}}, 1, ["--kernel"]),
        ("SmoothingLength", {"GIZMO_version": 2020}, {}, 1, []),
        ("SmoothingLength", {}, {}, 1, ["--length-factor"]),
        ("SmoothingLengths", SWIFT, {"HydroScheme": {"Kernel gamma": [1.9]}}, 1.9, []),
        (
            "SmoothingLengths",
            SWIFT,
            {"HydroScheme": {"Kernel function": "Wendland C2", "Kernel gamma": [1.9]}},
            1.9,
            ["--kernel"],
        ),
        ("SmoothingLengths", SWIFT, {}, 1.825742, ["--length-factor"]),
    ],
)
def test_stored_lengths_follow_their_code(kith, name, header, groups, factor, notices):
    found = run(kith, "density", snapshot(kith, {name: LENGTHS}, header, **groups), "--smoothing-lengths", "file")
    assert_densities(kith, smoothing_lengths=factor * LENGTHS)
    assert_notices(found, *notices)
    assert (found["length_field"], found["length_factor"]) == (name, factor)


def test_a_given_factor_is_no_guess(kith):
    path = snapshot(kith, {"SmoothingLengths": LENGTHS}, SWIFT)
    assert_notices(run(kith, "density", path, "--smoothing-lengths", "SmoothingLengths", "--length-factor", 2, ranks=3))
    assert_densities(kith, smoothing_lengths=2 * LENGTHS)


def test_arepo_cells_get_lengths_from_their_volumes(kith):
    path = snapshot(kith, {"Density": MASSES / (4 / 3 * np.pi * LENGTHS**3)}, {"OmegaBaryon": 0.0})
    assert_notices(run(kith, "density", path, "--smoothing-lengths", "file"), "--length-factor")
    assert_densities(kith, smoothing_lengths=2.5 * LENGTHS)


def test_tipsy_lengths_are_doubled_with_a_notice(kith):
    records = np.zeros((COUNT, 12), "<f4")
    records[:, 0], records[:, 1:4], records[:, 9] = MASSES, POINTS, LENGTHS
    header = np.float64(1).tobytes() + np.array([COUNT, 3, COUNT, 0, 0, 0], "<i4").tobytes()
    (kith.folder / "gas.std").write_bytes(header + records.tobytes())
    assert_notices(run(kith, "density", "gas.std", "--box", 1, "--smoothing-lengths", "file"), "softening")
    np.testing.assert_array_equal(kith.load("out.hdf5", "smoothing_lengths")[0], 2 * records[:, 9])


@pytest.mark.gpu
def test_gadget4_gets_its_own_lengths_and_densities_back(kith, data):
    """The run accepted any weighted number from 63 to 65."""
    path = data / "gadget4/snapshot_004.hdf5"
    lengths, densities = kith.load(path, "PartType0/SmoothingLength", "PartType0/Density")
    run(kith, "density", path, "--types", 0, "-k", 64, "--weighted", ranks=3)
    assert np.mean(np.abs(kith.load("out.hdf5", "smoothing_lengths")[0] / lengths - 1) < 0.01) > 0.99

    assert_notices(run(kith, "density", path, "--types", 0, "--smoothing-lengths", "file"))
    assert np.mean(np.abs(kith.load("out.hdf5", "densities")[0] / densities - 1) < 1e-4) > 0.99


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--smoothing-lengths 0", 2, "must be positive"),
        ("--smoothing-lengths nan", 2, "not a finite number"),
        ("--smoothing-lengths 0.1 -k 8", 2, "excludes"),
        ("--smoothing-lengths 0.1 --weighted", 2, "excludes"),
        ("--smoothing-lengths 0.1 --length-factor 2", 2, "--length-factor needs"),
        ("--weighted --kernel top_hat", 2, "leave out --weighted"),
        ("--gaussian-cutoff 4", 2, "needs --kernel gaussian"),
        ("--exclude-self --queries in.hdf5", 2, "excludes"),
        ("--weighted -k 5", 1, "a weighted k must be more"),
        ("--smoothing-lengths file", 1, "choose others with --types"),
        ("--smoothing-lengths positions", 1, "3 values for each particle"),
        ("--smoothing-lengths hsml --types 0", 1, "no field 'hsml'"),
        ("--field masses,heat", 1, "no field 'heat'"),
    ],
)
def test_wrong_options_are_named(kith, words, status, message):
    path = snapshot(kith, {"SmoothingLength": LENGTHS}, dark=True)
    assert message in kith.error("density", path, *words.split(), "-o", "out.hdf5", status=status)


@pytest.mark.parametrize(("value", "ranks"), [(0.0, 3), (-1.0, 1), (np.nan, 1), (np.inf, 1)])
def test_a_bad_stored_length_is_named(kith, value, ranks):
    path = snapshot(kith, {"Reach": np.where(np.arange(COUNT) == 333, value, LENGTHS)})
    message = kith.error("density", path, "--smoothing-lengths", "Reach", "-o", "out.hdf5", ranks=ranks)
    assert f"in.hdf5: point 333 has Reach = {value:g}" in message
