"""kith knn, density and pairs against SciPy and brute force."""

import json

import h5py
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist


def random_points(count, dimensions=3, seed=0):
    return np.random.default_rng(seed).random((count, dimensions)) ** 2


def write_snapshot(kith, name, **types):
    """`types` is like PartType0={"Coordinates": ...}. The box is 1."""
    with h5py.File(kith.folder / name, "w") as file:
        counts = [len(types.get(f"PartType{t}", {"Coordinates": []})["Coordinates"]) for t in range(6)]
        header = {"BoxSize": 1.0, "NumPart_ThisFile": counts, "NumPart_Total": counts, "NumFilesPerSnapshot": 1}
        file.create_group("Header").attrs.update({**header, "MassTable": [0, 2.0, 0, 0, 0, 0], "Time": 0.0})
        for group, datasets in types.items():
            for dataset, values in datasets.items():
                file[f"{group}/{dataset}"] = values


def assert_neighbours(kith, expected):
    distances, indices = kith.load("out.hdf5", "distances", "indices")
    np.testing.assert_array_equal(indices, expected[1])
    np.testing.assert_allclose(distances, expected[0], rtol=1e-12)


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_knn_equals_scipy(kith, ranks):
    points = kith.save("in.npy", random_points(5000))
    summary = kith.json("knn", "in.npy", "-k", 9, "--box", "1,0,1", "-o", "out.hdf5", ranks=ranks)
    expected = cKDTree(points, boxsize=[1, 0, 1]).query(points, 9)
    assert_neighbours(kith, expected)
    assert (summary["points"], summary["ranks"], summary["device"]) == (5000, ranks, kith.device)
    assert summary["transport"] in (["single"] if ranks == 1 else ["mpi"] + ["nccl"] * (kith.device == "gpu"))
    assert {"read", "build", "search", "write", "total"} <= summary["seconds"].keys()
    assert summary["kth_distance_max"] == pytest.approx(expected[0].max())
    with h5py.File(kith.folder / "out.hdf5") as file:
        assert dict(file.attrs) == {"format_version": 2, "kith_version": summary["version"]}
        assert (file["Parameters"].attrs["k"], list(file["Parameters"].attrs["box"])) == (9, [1, 0, 1])
        assert file["indices"].dtype == np.int64


@pytest.mark.gpu
def test_knn_writes_the_same_bytes_on_any_ranks_and_in_batches(kith):
    kith.run("generate", "lattice", 4000, "-o", "in.hdf5")
    line = ["knn", "in.hdf5", "-k", 10, "--exclude-self", "-o"]
    assert kith.json(*line, "whole.hdf5")["batches"] == 1
    assert kith.json(*line, "batched.hdf5", ranks=3, env={"KITH_BATCH_BYTES": "50000"})["batches"] == 7
    assert (kith.folder / "whole.hdf5").read_bytes() == (kith.folder / "batched.hdf5").read_bytes()
    assert not (kith.load("whole.hdf5", "indices")[0] == np.arange(4000)[:, None]).any()


def test_knn_batches_a_result_that_does_not_fit(kith):
    points = kith.save("in.npy", random_points(3500))
    line = ["prlimit", "--data=150000000", *kith.program("knn", "in.npy", "-k", 3500, "--json", "--device", "cpu")]
    summary = json.loads(kith.wait(kith.start(line, env={"OMP_NUM_THREADS": "2"})).stdout)
    assert summary["batches"] > 1
    assert summary["kth_distance_min"] == pytest.approx(cdist(points, points).max(1).min())


def test_knn_of_separate_queries_takes_the_wider_precision(kith):
    points = kith.save("in.npy", random_points(2000, 2).astype("f4"))
    queries = kith.save("queries.npy", 3 * random_points(2, 2, seed=1) - 1)
    kith.run("knn", "in.npy", "-k", 100, "--queries", "queries.npy", "-o", "out.hdf5", ranks=3)
    assert_neighbours(kith, cKDTree(points).query(queries, 100))


def test_knn_with_a_bound_and_narrow_indices(kith):
    points = kith.save("in.npy", random_points(2000))
    kith.run("knn", "in.npy", "-k", 5, "--max-distance", 0.05, "--index-type", "int32", "-o", "out.hdf5")
    distances, indices = cKDTree(points).query(points, 5, distance_upper_bound=0.05)
    assert_neighbours(kith, (distances, np.where(indices == 2000, -1, indices)))
    assert kith.load("out.hdf5", "indices")[0].dtype == np.int32


def test_knn_keeps_only_the_kth(kith):
    points = kith.save("in.npy", random_points(2000))
    kith.run("knn", "in.npy", "-k", 7, "--kth-only", "--exclude-self", "-o", "out.hdf5")
    assert_neighbours(kith, [found[:, -1] for found in cKDTree(points).query(points, 8)])


def test_shards_read_as_one_file_wherever_they_are_moved(kith):
    points = kith.save("in.npy", random_points(1000))
    (kith.folder / "made").mkdir()
    kith.run("knn", "in.npy", "-k", 4, "--shards", "-o", "made/out.hdf5", ranks=3, env={"KITH_BATCH_BYTES": "9000"})
    for path in (kith.folder / "made").iterdir():
        path.rename(kith.folder / path.name)
    assert_neighbours(kith, cKDTree(points).query(points, 4))

    [piece] = kith.folder.glob("out.*.shards/2.hdf5")
    piece.unlink()
    distances, indices = kith.load("out.hdf5", "distances", "indices")
    assert np.isnan(distances[-1]).all() and (indices[-1] == -1).all()


@pytest.mark.gpu
def test_knn_of_a_real_snapshot(kith, data):
    snapshot = data / "gadget4/snapshot_004.hdf5"
    kith.run("knn", snapshot, "--types", 1, "-k", 32, "-o", "out.hdf5", ranks=4)
    points = kith.load(snapshot, "PartType1/Coordinates")[0].astype("f8") % 50000
    expected = cKDTree(points, boxsize=50000).query(points, 32)[0]
    np.testing.assert_allclose(kith.load("out.hdf5", "distances")[0], expected, rtol=1e-6, atol=0.01)


KERNELS = {
    "cubic-spline": lambda q: 8 / np.pi * np.where(q < 0.5, 1 - 6 * q**2 + 6 * q**3, 2 * (1 - q) ** 3),
    "wendland-c2": lambda q: 21 / (2 * np.pi) * (1 - q) ** 4 * (1 + 4 * q),
}


@pytest.mark.gpu
@pytest.mark.parametrize(("kernel", "ranks"), [("cubic-spline", 1), ("wendland-c2", 3)])
def test_density_equals_the_kernel_sum(kith, kernel, ranks):
    points, velocities, masses = random_points(1500), random_points(1500, seed=1), 1 + random_points(1500, 1)[:, 0]
    gas = {"Coordinates": points, "Velocities": velocities, "Masses": masses}
    write_snapshot(kith, "in.hdf5", PartType0=gas, PartType1={"Coordinates": random_points(10, seed=2)})
    kith.run(*f"density in.hdf5 --types 0 --kernel {kernel} --field velocities -o out.hdf5".split(), ranks=ranks)

    r, near = cKDTree(points, boxsize=1).query(points, 32)
    terms = masses[near] * KERNELS[kernel](r / r[:, -1:]) / r[:, -1:] ** 3
    means = (terms[..., None] * velocities[near]).sum(1) / terms.sum(1)[:, None]
    found = kith.load("out.hdf5", "smoothing_lengths", "densities", "means")
    for values, expected in zip(found, [r[:, -1], terms.sum(1), means]):
        np.testing.assert_allclose(values, expected, rtol=1e-10)


def test_density_at_other_points_with_a_given_mass(kith):
    points, queries = kith.save("in.npy", random_points(500)), kith.save("at.npy", random_points(40, seed=1))
    kith.run("density", "in.npy", "-k", 10, "--mass", 3, "--queries", "at.npy", "-o", "out.hdf5")
    r = cKDTree(points).query(queries, 10)[0]
    expected = 3 * KERNELS["cubic-spline"](r / r[:, -1:]).sum(1) / r[:, -1] ** 3
    np.testing.assert_allclose(kith.load("out.hdf5", "densities")[0], expected, rtol=1e-10)


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_pairs_equal_scipy(kith, ranks):
    points = kith.save("in.npy", random_points(3000))
    summary = kith.json("pairs", "in.npy", "--bins", "log:0.01:0.4:6", "--box", 1, "-o", "out.hdf5", ranks=ranks)
    edges, tree = np.geomspace(0.01, 0.4, 7), cKDTree(points, boxsize=1)
    counts = np.diff(tree.count_neighbors(tree, edges)) // 2
    assert summary["counts"] == list(counts)
    uniform = 3000 * 2999 / 2 * 4 / 3 * np.pi * np.diff(edges**3)
    found = kith.load("out.hdf5", "edges", "counts", "correlation")
    for values, expected in zip(found, [edges, counts, counts / uniform - 1]):
        np.testing.assert_allclose(values, expected, rtol=1e-9)


@pytest.mark.parametrize(("bins", "edges"), [("lin:0:49:49", range(50)), ("log:1:1000:3", [1, 10, 100, 1000])])
def test_pairs_exactly_at_a_generated_edge_are_in_the_lower_bin(kith, bins, edges):
    kith.save("in.npy", np.arange(120.0)[:, None] * [1, 0, 0])
    summary = kith.json("pairs", "in.npy", "--box", "none", "--bins", bins)
    within = [sum(120 - apart for apart in range(1, min(edge, 119) + 1)) for edge in edges]
    assert (summary["edges"], summary["counts"]) == (list(edges), list(np.diff(within)))


def test_weighted_cross_pairs_print_as_a_table(kith):
    gas, dark, masses = random_points(300), random_points(400, seed=1), 1 + random_points(300, 1)[:, 0]
    write_snapshot(kith, "in.hdf5", PartType0={"Coordinates": gas, "Masses": masses}, PartType1={"Coordinates": dark})
    line = "pairs in.hdf5 --types 0 --weights masses --with in.hdf5 --with-types 1 --with-weights masses --box none"
    table = np.loadtxt(kith.run(*line.split(), "--bins", "0.1,0.2,0.5", ranks=2).stdout.splitlines())
    distances, edges = cdist(gas, dark), [0.1, 0.2, 0.5]
    assert list(table[:, 2]) == list(np.histogram(distances, edges)[0])
    np.testing.assert_allclose(table[:, 3], np.histogram(distances, edges, weights=np.outer(masses, [2] * 400))[0])


def test_pairs_in_two_coordinates(kith):
    points = kith.save("in.npy", np.concatenate([random_points(500), random_points(20)]))
    apart = np.abs(np.subtract(*points[np.array(np.triu_indices(520, 1))]))
    apart = np.minimum(apart, 1 - apart)
    edges, s = np.linspace(0, 0.3, 4), np.linalg.norm(apart, axis=1)
    line = ["pairs", "in.npy", "--box", 1, "--bins", "lin:0:0.3:3", "-o", "out.hdf5"]

    summary = kith.json(*line, "--pi-bins", "0,0.1,0.4", "--line-of-sight", "x", "--include-zero", ranks=3)
    counts = np.histogram2d(np.hypot(apart[:, 1], apart[:, 2]), apart[:, 0], [edges, [0, 0.1, 0.4]])[0]
    w_p = counts.sum(axis=1) / (520 * 519 / 2 * np.pi * np.diff(edges**2)) - 0.8
    for name, expected in {"pi_edges": [0, 0.1, 0.4], "counts": counts, "projected_correlation": w_p}.items():
        np.testing.assert_allclose(summary[name], expected, rtol=1e-9)
        np.testing.assert_array_equal(kith.load("out.hdf5", name, "edges")[0], summary[name])

    table = np.loadtxt(kith.run(*line, "--mu-bins", "lin:0:1:4").stdout.splitlines())
    counts = np.histogram2d(s[s > 0], apart[s > 0, 2] / s[s > 0], [edges, np.linspace(0, 1, 5)])[0]
    np.testing.assert_allclose(table[6, :4], [0.1, 0.2, 0.5, 0.75])
    np.testing.assert_array_equal(table[:, 4], counts.ravel())
    correlation, multipoles = kith.load("out.hdf5", "correlation", "multipoles")
    assert multipoles.shape == (3, 3)
    np.testing.assert_allclose(multipoles[:, 0], correlation.mean(axis=1))
