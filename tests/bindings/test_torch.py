"""Distances and densities in PyTorch's autograd, and under torch.compile."""

import gc
import sys

import dense_sums
import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, converter, grid_points, host
from programs import run
from settings import ROOT

torch = pytest.importorskip("torch")
convert = converter("torch")
pytestmark = pytest.mark.gpu


def variables(arrays):
    return {name: convert(values).reshape(values.shape).requires_grad_() for name, values in arrays.items()}


def value_and_gradient(loss, arrays):
    given = variables(arrays)
    value = loss(**given)
    return [value, *torch.autograd.grad(value, list(given.values()))]


def assert_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(host(one), host(other), rtol=1e-7, atol=1e-8)


def density_losses(options):
    def ours(**arrays):
        return dense_sums.loss_of(torch, dense_sums.results_of(kith.density(**arrays, **options)))

    return ours, lambda **arrays: dense_sums.loss_of(torch, dense_sums.densities(torch, **arrays, **options))


def both_queries(points, queries, field, **ranks):
    tree = kith.Tree(points, box=1.0, **ranks)
    near = tree.knn(3, queries, attributes=[field])
    density = tree.density(9, field=field)
    return (
        torch.sin(near.distances[..., None] * near.attributes[0]).sum()
        + (density.densities[:, None] * density.means).sum()
    )


def both_dense(points, queries, field):
    distances, indices = dense_sums.nearest(torch, points, 3, queries, box=1.0)
    _, densities, means = dense_sums.densities(torch, points, 9, box=1.0, field=field)
    return torch.sin(distances[..., None] * field[indices]).sum() + (densities[:, None] * means).sum()


@pytest.mark.parametrize("name", dense_sums.CASES)
def test_gradients_of_densities(name):
    options, arrays = dense_sums.case(name)
    assert_close(*(value_and_gradient(loss, arrays) for loss in density_losses(options)))


def test_gradient_of_one_smoothing_length():
    arrays = {"points": dense_sums.case("scatter")[1]["points"], "smoothing_lengths": np.array(0.4)}
    assert_close(*(value_and_gradient(loss, arrays) for loss in density_losses({})))


@pytest.mark.parametrize("options", [{}, {"box": (1, 0, 1), "ids": np.arange(8)[::-1] * 3}, {"kth_only": True}])
def test_first_and_second_derivatives_of_distances_and_attributes(options):
    def search(points, queries, field):
        near = kith.knn(points, 3, queries, attributes=[field], **options)
        return near.distances, near.attributes[0], kith.knn(points, 2).distances

    arrays = tuple(variables(dense_sums.case("separate queries", count=8, queries=3)[1]).values())
    assert torch.autograd.gradcheck(search, arrays, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(search, arrays, nondet_tol=1e-12)


def test_gradients_are_zero_at_distance_zero_and_in_empty_places():
    points = convert(np.array([[0, 0], [0, 0], [5, 0], [6, 0]], "f4")).requires_grad_()
    distances, indices = kith.knn(points, 3, max_distance=2)
    torch.where(indices >= 0, distances**2, 0).sum().backward()
    assert points.grad.tolist() == [[0, 0], [0, 0], [-4, 0], [4, 0]]


def test_a_gradient_belongs_to_the_points_that_were_searched():
    points, queries = convert(np.array([[0.0], [9.0]])), convert(np.array([[1.0]])).requires_grad_()
    tree = kith.Tree(points)
    points += 2
    before = tree.knn(1, queries).distances
    tree.update(points)
    after = tree.knn(1, queries).distances
    assert [torch.autograd.grad(each, queries)[0].item() for each in (before, after)] == [1, -1]
    with torch.no_grad():
        assert not tree.knn(1, queries).distances.requires_grad
    assert kith.knn(np.array([[0.0]]), 1, queries).distances.requires_grad


def test_densities_have_no_second_derivatives():
    points = convert(grid_points(20)).requires_grad_()
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(kith.density(points, 4).densities.sum(), points, create_graph=True)


def test_gradients_across_ranks():
    arrays = dense_sums.case("separate queries")[1]

    def on_rank(comm):
        mine = {name: np.split(values, [11, 11])[comm.rank] for name, values in arrays.items()}
        # PyTorch would make the backward calls of all ranks on one GPU from a single thread.
        with torch.autograd.set_multithreading_enabled(False):
            return value_and_gradient(lambda **given: both_queries(**given, comm=comm), mine)

    values, *gradients = zip(*kith.ThreadRanks(3).run(on_rank))
    assert_close([sum(values), *map(torch.cat, gradients)], value_and_gradient(both_dense, arrays))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_whole_graph_with_gradients(backend):
    torch.compiler.reset()
    compiled = torch.compile(both_queries, fullgraph=True, dynamic=backend == "aot_eager", backend=backend)
    for count in (48, 30) if backend == "aot_eager" else (48,):
        arrays = dense_sums.case("separate queries", count)[1]
        with torch.compiler.set_stance("default" if count == 48 else "fail_on_recompile"):
            assert_close(value_and_gradient(compiled, arrays), value_and_gradient(both_dense, arrays))


def test_single_calls_in_a_whole_graph_whose_options_change():
    @torch.compile(fullgraph=True, backend="aot_eager")
    def search(points, k, link_length):
        return kith.knn(points, k, box=1, attributes=[points]), kith.fof(points, link_length), kith.density(points, k)

    points = grid_points(100)
    for k, link_length in [(3, 0.125), (4, 0.25)]:
        near, labels, density = search(convert(points), k, link_length)
        assert_same([*near, labels], [*brute_knn(points, k, box=1), brute_fof(points, link_length)])
        assert_same(
            [near.attributes[0], density.densities], [points[host(near.indices)], kith.density(points, k).densities]
        )


def test_trees_go_into_and_out_of_compiled_functions():
    points, queries = grid_points(100), grid_points(10, seed=1)
    search = torch.compile(lambda tree, queries: tree.knn(2, queries), fullgraph=True, backend="aot_eager")
    made_inside = torch.compile(lambda points: kith.Tree(points), fullgraph=True, backend="aot_eager")(convert(points))
    for tree in (kith.Tree(convert(points)), made_inside):
        assert_same(search(tree, convert(queries)), brute_knn(points, 2, queries))
        assert_same([tree.catalogue(0.125, 1).sizes], [kith.Tree(points).catalogue(0.125, 1).sizes])
        tree.update(convert(points / 2))
        assert_same(search(tree, convert(queries)), brute_knn(points / 2, 2, queries))


def test_other_calls_break_the_graph():
    @torch.compile(backend="aot_eager")
    def search(points, box):
        return kith.Tree(points * 2).radius_search(0.25).indices + 1, kith.knn(points, 2, box=box).indices

    points = grid_points(100)
    expected = [kith.Tree(points).radius_search(0.125).indices + 1, brute_knn(points, 2, box=1)[1]]
    assert_same(search(convert(points), convert(np.ones(3))), expected)


def test_a_tree_goes_with_the_last_thing_that_needs_it():
    from kith._torch.handles import _trees

    gc.collect()
    before = len(_trees)
    points = convert(grid_points(50)).requires_grad_()
    for density in (kith.density, torch.compile(lambda x, k: kith.density(x, k), fullgraph=True, backend="aot_eager")):
        loss = density(points, 4).densities.sum()
        assert len(_trees) == before + 1
        loss.backward()
        del loss
        assert len(_trees) == before


def test_the_example():
    before, after = map(float, run(sys.executable, ROOT / "examples/python/glass.py").split()[-3::2])
    assert after < 0.2 * before
