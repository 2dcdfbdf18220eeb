"""Whatever array goes in, the right answer comes out, as the same kind."""

import gc
import weakref

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, converter, grid_points, host, jax_x64, needs_gpu
from settings import DEVICE

pytestmark = pytest.mark.gpu

POINTS = grid_points(500)
NEAREST = brute_knn(POINTS, 5, box=1)


def test_round_trip(convert):
    points = convert(POINTS)
    results = [*kith.knn(points, 5, box=1), kith.fof(points, 1 / 16, box=1)]
    assert_same(results, [*NEAREST, brute_fof(POINTS, 1 / 16, box=1)])
    assert results[0].dtype == points.dtype
    for result in results:
        assert type(result) is type(points)
        assert result.__dlpack_device__() == points.__dlpack_device__()
    assert_same([points], [POINTS])


def test_views(convert):
    wide = convert(np.hstack([POINTS + 7, POINTS]))
    transposed = convert(POINTS.T.copy()).T
    spaced = convert(np.repeat(POINTS, 2, axis=0))[::2]
    for view in (wide[:, 3:], transposed, spaced):
        assert_same(kith.knn(view, 5, box=1), NEAREST)


@pytest.mark.parametrize("library", ["numpy", "cupy"])
def test_negative_strides(library):
    assert_same(kith.knn(converter(library)(POINTS[::-1, ::-1].copy())[::-1, ::-1], 5, box=1), NEAREST)


def test_integers_and_halves(convert):
    distances, indices = kith.knn(convert((POINTS * 256).astype(np.int16)), 5, box=256)
    np.testing.assert_allclose(host(distances), NEAREST[0] * 256, rtol=1e-6)
    assert_same([indices], NEAREST[1:])
    assert_same(kith.knn(convert(POINTS.astype(np.float16)), 5, box=1), NEAREST)


def test_no_queries_and_no_points(convert):
    points = convert(POINTS)
    distances, indices = kith.knn(points, 3, queries=points[:0])
    labels = kith.fof(points[:0], 0.1)
    assert (tuple(distances.shape), tuple(indices.shape), tuple(labels.shape)) == ((0, 3), (0, 3), (0,))
    assert type(distances) is type(labels) is type(points)


def test_results_follow_the_queries(convert):
    queries = grid_points(20, seed=1)
    for points, asked in ((convert(POINTS), queries), (POINTS, convert(queries))):
        result = kith.Tree(points, box=1).knn(5, asked)
        assert type(result.indices) is type(asked)
        assert_same(result, brute_knn(POINTS, 5, queries, box=1))


def test_attributes_keep_their_types_and_shapes(convert):
    rng = np.random.default_rng(2)
    given = [rng.integers(0, 256, (500, 3), np.uint8), rng.random(500) < 0.5, rng.random((500, 2, 2), np.float32)]
    attributes = [*map(convert, given), convert(POINTS.T.copy()).T]
    result = kith.knn(convert(POINTS), 5, box=1, attributes=attributes)
    assert_same(result.attributes, [values[NEAREST[1]] for values in (*given, POINTS)])
    assert [values.dtype for values in result.attributes] == [values.dtype for values in attributes]


def test_unsigned_attributes_keep_every_bit():
    given = [np.arange(500, dtype=dtype) + np.iinfo(dtype).max - 500 for dtype in (np.uint32, np.uint64)]
    assert_same(kith.knn(POINTS, 5, box=1, attributes=given).attributes, [values[NEAREST[1]] for values in given])


def structured(alignment):
    records = np.zeros(500, [("flag", f"V{alignment}"), ("position", "f4", 3)])
    records["position"] = POINTS
    return records["position"]


def read_only():
    return np.frombuffer(POINTS.tobytes(), np.float32).reshape(-1, 3)


@pytest.mark.parametrize("array", [POINTS.astype(">f4"), read_only(), structured(4), structured(1), memoryview(POINTS)])
def test_awkward_host_arrays(array):
    result = kith.knn(array, 5, box=1, device=DEVICE)
    assert_same(result, NEAREST)
    assert result.distances.flags.writeable
    assert result.indices.dtype.type is np.int64


def test_precision():
    wide = POINTS.astype(np.float64)
    assert_same(kith.knn(POINTS.tolist(), 5, box=1), brute_knn(wide, 5, box=1))
    assert_same(kith.knn(POINTS, 5, queries=wide, box=1), brute_knn(wide, 5, box=1))
    assert_same(kith.knn(POINTS, 5, queries=POINTS.tolist(), box=1), NEAREST)
    assert_same(kith.Tree(wide, box=1).knn(5, POINTS), brute_knn(wide, 5, box=1))
    with pytest.raises(ValueError, match="queries are float64 but the tree is float32"):
        kith.Tree(POINTS).knn(1, wide)


@pytest.mark.parametrize("array", [POINTS, POINTS[::-2, :2], np.asfortranarray(POINTS), read_only(), structured(4)])
def test_views_are_not_copied(array):
    assert np.shares_memory(kith._inputs.points(array, "points", 1).exported, array)


def test_results_outlive_all_else_and_input_is_let_go(convert):
    points = convert(POINTS.copy())
    alive = weakref.ref(points)
    tree = kith.Tree(points, box=1, context=kith.Context(device=DEVICE))
    del points
    gc.collect()
    assert alive() is None
    result = tree.knn(5)
    del tree
    kith.release_memory()
    kith.knn(convert(grid_points(500, seed=3)), 5)
    assert_same(result, NEAREST)


def test_jax_never_loses_the_high_half_of_a_label():
    points, ids = converter("jax")(POINTS), np.arange(500) + 2**40
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        kith.fof(points, 1 / 16, ids=ids)
    with jax_x64():
        assert_same([kith.fof(points, 1 / 16, ids=ids)], [brute_fof(POINTS, 1 / 16) + 2**40])


@needs_gpu
@pytest.mark.parametrize("own_stream", [False, True])
def test_waits_for_a_busy_torch_stream(own_stream):
    torch = pytest.importorskip("torch")
    source, points = converter("torch")(POINTS), torch.zeros(500, 3, device="cuda")
    context = kith.Context(stream=torch.cuda.Stream() if own_stream else None)
    kith.knn(points, 5, box=1, context=context)  # A first call is slow enough to hide a race.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(300_000_000)
        points.copy_(source)
        assert_same(kith.knn(points, 5, box=1, context=context), NEAREST)


@needs_gpu
def test_waits_for_a_busy_cupy_stream():
    cupy = pytest.importorskip("cupy")
    source, points, slow = cupy.asarray(POINTS), cupy.zeros((500, 3), "f4"), cupy.ones(1 << 27, "f4")
    kith.knn(points, 5, box=1)
    cupy.sqrt(slow, out=slow)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(300):
            cupy.sqrt(slow, out=slow)
        points[...] = source
        assert_same(kith.knn(points, 5, box=1), NEAREST)


@needs_gpu
def test_waits_for_jax():
    jax = pytest.importorskip("jax")

    @jax.jit
    def late(points, ones):
        return points * jax.lax.fori_loop(0, 8, lambda _, x: x @ x / len(x), ones).max()

    points, ones = converter("jax")(POINTS), jax.numpy.ones((8192, 8192))
    kith.knn(late(points * 0, ones), 5, box=1)
    assert_same(kith.knn(late(points, ones), 5, box=1), NEAREST)
