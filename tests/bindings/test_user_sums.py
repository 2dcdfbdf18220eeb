"""The user's own sums: the C++ examples against an installed Kith, and CUDA source from Python."""

import re
import shutil
import sys

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_knn, grid_points, host, needs_gpu, squares
from programs import require, run
from scipy.spatial import KDTree
from settings import DEVICE, ROOT

pytestmark = pytest.mark.gpu

POINTS = grid_points(800)


def numbers(output):
    return [float(word) for word in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", output.splitlines()[-1])]


def force_in_phase():
    """What examples/sums/pressure.cpp prints last, from SciPy's pairs."""
    x = np.outer(np.arange(30000), [0.8191725134, 0.6710436067, 0.5497004779]) % 1
    x[:, 0] += 0.05 * np.sin(2 * np.pi * x[:, 0])
    gas = kith.Tree(x, 1).density(100, kernel="wendland_c2", masses=np.full(30000, 1 / 30000), weighted=True)
    h, rho, wave = gas.smoothing_lengths, gas.densities, np.sin(2 * np.pi * x[:, 0])
    i, j = KDTree(x, boxsize=1).query_pairs(h.max(), output_type="ndarray").T
    dx = (x[j] - x[i] + 0.5) % 1 - 0.5
    r = np.linalg.norm(dx, axis=1)
    push = sum(210 / np.pi * np.maximum(1 - r / h[one], 0) ** 3 / h[one] ** 5 / rho[one] for one in (i, j))
    return np.sum(push * dx[:, 0] * (wave[j] - wave[i])) / 30000**2


@pytest.mark.parametrize("compiler", ["host", "nvcc"])
def test_the_cpp_examples(prefix, tmp_path, compiler):
    require(prefix, "cpp")
    has_cuda = "KITH_HAS_CUDA 1" in (prefix / "include/kith/config.hpp").read_text()
    if compiler == "nvcc" and not (has_cuda and shutil.which("nvcc")):
        pytest.skip("needs nvcc, and a build with CUDA")
    shutil.copytree(ROOT / "examples/sums", tmp_path / "source")
    flags = ["-DWITH_NVCC=ON"] if compiler == "nvcc" else ["-DCMAKE_CXX_FLAGS=-O2 -ffast-math"]
    run("cmake", "-S", tmp_path / "source", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *flags)
    run("cmake", "--build", tmp_path)

    net, sizes, in_phase = numbers(run(tmp_path / "pressure", DEVICE, ranks=3))
    assert abs(net) < 1e-12 * sizes
    assert in_phase == pytest.approx(force_in_phase(), abs=2e-6)
    assert numbers(run(tmp_path / "normals", DEVICE, ranks=3))[0] < 0.05


@needs_gpu
def test_the_python_example():
    assert numbers(run(sys.executable, ROOT / "examples/python/normals.py"))[0] < 0.05


@needs_gpu
def test_source_reads_attributes_and_constants_by_name(convert):
    source = "term[0] = scale * j.v[1] * i.m;  term[1] = r2 + 0 * dimensions;  term[2] = i.radius;"
    m, v = np.arange(800) % 7, (np.arange(1600, dtype=np.float32) % 5).reshape(-1, 2)
    distances, indices = brute_knn(POINTS, 8, box=1, exclude_self=True)
    tree = kith.Tree(convert(POINTS), 1, device="gpu")
    attributes = {"v": convert(v), "m": convert(m.astype(np.int32))}
    for scale in (2, 3):
        found = tree.sum(source, 3, k=8, exclude_self=True, attributes=attributes, constants={"scale": scale})
        nearest = np.take_along_axis(squares(POINTS, box=1), indices, axis=1)
        right = np.column_stack([scale * v[indices, 1].sum(axis=1) * m, nearest.sum(axis=1), 8 * distances[:, -1]])
        assert_same([found.sums, found.found_radii], [right, distances[:, -1]])


@needs_gpu
def test_source_scatters_to_queries_on_several_ranks():
    queries, radii = grid_points(300, seed=1), np.arange(800) % 4 / 16

    def work(comm):
        def mine(array):
            return np.array_split(array, 3)[comm.rank]

        tree = kith.Tree(mine(POINTS), 1, comm=comm, device="gpu")
        options = {"radius": mine(radii), "mode": "scatter", "query_attributes": {"w": mine(queries[:, 0])}}
        return host(tree.sum("term[0] = i.w * j.radius;", queries=mine(queries), **options).sums)

    right = queries[:, :1] * ((squares(POINTS, queries, 1) <= radii**2) @ radii)[:, None]
    assert_same([np.concatenate(kith.ThreadRanks(3).run(work))], [right])


@needs_gpu
def test_a_mistake_in_the_source_names_its_line():
    tree = kith.Tree(POINTS, device="gpu")
    with pytest.raises(ValueError, match=r'(?s)source\(2\): error: .*"mass".*term\[0\] = j\.mass'):
        tree.sum("Real unused = r;\nterm[0] = j.mass;", radius=0.1)
    assert np.all(tree.sum("term[0] = 1;", k=5).sums == 5)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"k": 4}, ValueError, "only for the GPU"),
        ({}, ValueError, "exactly one of k, a radius and radii"),
        ({"k": 4, "terms": 0}, ValueError, "1 to 64 terms"),
        ({"k": 4, "attributes": [POINTS]}, TypeError, "must be a dict"),
        ({"k": 4, "attributes": {"a b": POINTS}}, ValueError, "'a b' cannot be the name"),
        ({"k": 4, "attributes": {"x": POINTS[1:]}}, ValueError, "799 attributes for 800 points"),
        ({"radius": 1, "constants": {"r": 1}}, ValueError, "'r' cannot be the name"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        kith.Tree(POINTS, device="cpu").sum("term[0] = r;", **options)
