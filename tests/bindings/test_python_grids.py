"""Grids and projections, against integrals of the kernel over each cell."""

import itertools

import kith
import numpy as np
import pytest
from bindings_support import converter, host
from density_reference import KERNELS, dense_density, normalised
from settings import DEVICE

pytestmark = pytest.mark.gpu


def grid_of(points, cells, box=1, ranks=1, device=DEVICE, **options):
    """The whole grid. The second rank has no points."""
    points = np.asarray(points)
    cuts = np.round(len(points) * np.array([0, 1] if ranks == 1 else [0, 0.3, *np.linspace(0.3, 1, ranks - 1)]))

    def work(comm):
        mine = slice(int(cuts[comm.rank]), int(cuts[comm.rank + 1]))
        own = {name: value[mine] if isinstance(value, np.ndarray) else value for name, value in options.items()}
        return kith.Tree(points[mine], box, comm=comm, device=device).grid(cells, **own)

    blocks = kith.ThreadRanks(ranks).run(work)
    planes = [len(block.densities) for block in blocks]
    assert [block.first_plane for block in blocks] == [sum(planes[:rank]) for rank in range(ranks)]
    assert max(planes) - min(planes) <= 1
    assert len({(block.shape, *block.low, *block.high, block.mass) for block in blocks}) == 1
    arrays = [name for name in ("densities", "means") if getattr(blocks[0], name) is not None]
    whole = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in arrays}
    return kith.Grid(**vars(blocks[0]) | whole)


def cell_masses(grid, project=None):
    sides = np.subtract(grid.high, grid.low)
    return grid.densities * np.prod((np.delete(sides, "xyz".index(project)) if project else sides) / grid.shape)


def integrated(point, h, cells, low=0.0, high=1.0, box=0, kernel="cubic_spline"):
    """One kernel's share of each cell, by Gauss-Legendre quadrature over each of its images."""
    dimensions = len(point)
    cells, low, high, box = (np.broadcast_to(value, dimensions) for value in (cells, low, high, box))
    offsets, shares = [], []
    for axis in range(dimensions):
        edges = np.linspace(low[axis], high[axis], cells[axis] + 1) - point[axis]
        spans = [
            (cell, max(edges[cell] + shift, -h), min(edges[cell + 1] + shift, h))
            for cell, shift in itertools.product(range(cells[axis]), np.unique(np.arange(-3, 4) * box[axis]))
        ]
        places, rows = [np.zeros(1)], [np.zeros((cells[axis], 1))]
        for cell, begin, end in (span for span in spans if span[1] < span[2]):
            x, weights = np.polynomial.legendre.leggauss(3 + int(48 * (end - begin) / (2 * h)))
            places.append(begin + (end - begin) * (x + 1) / 2)
            rows.append(np.outer(np.arange(cells[axis]) == cell, weights * (end - begin) / 2))
        offsets.append(np.concatenate(places))
        shares.append(np.hstack(rows))
    values = normalised(kernel, dimensions, 3)(np.sqrt(sum(x**2 for x in np.ix_(*offsets))) / h) / h**dimensions
    for weights in shares:
        values = np.tensordot(values, weights, (0, 1))
    return values


def assert_near(found, expected, tolerance=0.005):
    """`tolerance` is a fraction of the fullest cell."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * expected.max())


def clump(count, dimensions=3, dtype=np.float64):
    """Points of which half lie round a corner of the unit box, their masses, and lengths from tiny to large."""
    random = np.random.default_rng(count)
    points = random.random((count, dimensions))
    points[::2] = random.normal(0, 0.05, points[::2].shape) % 1
    return points.astype(dtype), 10 ** random.uniform(-3, 3, count), 10 ** random.uniform(-6, -0.5, count)


@pytest.mark.parametrize("kernel", [*KERNELS, "gaussian"])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_cell_gets_the_integral_of_the_kernel(kernel, dimensions):
    """Only cells on a sharp edge or a cusp are out by more than half a percent of the fullest."""
    point, cells = np.array([0.02, 0.51, 0.975])[:dimensions], [20, 16, 24][:dimensions]
    worst = {"top_hat": 0.3, "linear": 0.02, "quadratic": 0.02}.get(kernel, 0.005)
    for h in (0.03, 0.08, 0.3):
        found = cell_masses(grid_of([point], cells, smoothing_lengths=h, kernel=kernel))
        expected = integrated(point, h, cells, box=1, kernel=kernel)
        assert_near(found, expected, worst)
        assert np.abs(found - expected).sum() < (0.05 if kernel == "top_hat" else 0.015)
        assert found.sum() == pytest.approx(1, rel=1e-14) and found.min() >= 0


@pytest.mark.parametrize("axis", "xyz")
def test_a_projection_of_a_ball_is_its_chord(axis):
    """The ball is so large that its cells are divided into many tiles."""
    centre, h = np.array([0.5, 0.45, 0.55]), 0.4
    grid = grid_of([centre], [150, 110], box=None, project=axis, low=0, high=1, smoothing_lengths=h, kernel="top_hat")
    places = np.ix_(*((np.arange(count) + 0.5) / count for count in grid.shape))
    squares = sum((x - middle) ** 2 for x, middle in zip(places, np.delete(centre, "xyz".index(axis))))
    inside = squares < (0.95 * h) ** 2
    chords = 2 * np.sqrt(h**2 - squares[inside])
    np.testing.assert_allclose(grid.densities[inside], chords / (4 / 3 * np.pi * h**3), rtol=0.005)
    assert not grid.densities[squares > (1.03 * h) ** 2].any()


@pytest.mark.parametrize(
    ("box", "low", "high"),
    [(1, [-0.1, 0.4, 0.9], [0.15, 0.6, 1.0]), (None, [0.0, 0.5, 0.9], [0.3, 0.7, 2.0]), ([1, 0, 1], 0.25, 1.25)],
)
def test_a_region_cuts_kernels_off(box, low, high):
    point, h = np.array([0.98, 0.51, 0.975]) if box else np.array([0.02, 0.51, 0.975]), 0.2
    options = {"box": box, "low": low, "high": high, "smoothing_lengths": h}
    expected = integrated(point, h, [9, 8, 7], low, high, box or 0)
    grid = grid_of([point], [9, 8, 7], **options)
    assert_near(cell_masses(grid), expected)
    assert grid.mass == pytest.approx(expected.sum(), abs=0.002)
    assert_near(cell_masses(grid_of([point], [9, 8], project="z", **options), "z"), expected.sum(axis=2))
    assert_near(cell_masses(grid_of([point], [8, 7], project="x", **options), "x"), expected.sum(axis=0))


def test_deep_inside_a_kernel_the_grid_has_its_value():
    place = np.array([0.1, 0.2, -0.15])
    grid = grid_of([[0.0, 0, 0]], 4, box=None, low=list(place), high=list(place + 1e-7), smoothing_lengths=1)
    np.testing.assert_allclose(grid.densities, normalised("cubic_spline", 3, 3)(np.linalg.norm(place)), rtol=0.002)


def test_a_kernel_wider_than_the_box_wraps_round_it_and_a_huge_one_is_even():
    point = np.array([0.3, 0.6, 0.9])
    found = cell_masses(grid_of([point], 6, smoothing_lengths=1.2))
    assert_near(found, integrated(point, 1.2, 6, box=1))
    np.testing.assert_allclose(grid_of([point], 6, smoothing_lengths=1e30).densities, 1, rtol=1e-14)

    thin = grid_of([point], [8, 8, 3], box=[1, 1, 0.01], smoothing_lengths=0.3)
    flat = integrated(point, 0.3, [8, 8, 1], box=1)
    assert_near(cell_masses(thin), np.repeat(flat / 3, 3, axis=2))


def test_points_smaller_than_a_cell_make_a_histogram():
    points, masses, _ = clump(2000)
    field = np.column_stack([masses, -points[:, 0]])
    grid = grid_of(points, [5, 6, 7], smoothing_lengths=1e-9, masses=masses, field=field)
    mass, *sums = (np.histogramdd(points, [5, 6, 7], [(0, 1)] * 3, weights=masses * w)[0] for w in (1, *field.T))
    np.testing.assert_allclose(cell_masses(grid), mass, rtol=1e-12)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(grid.means, np.stack(sums, axis=-1) / mass[..., None], rtol=1e-12)


@pytest.mark.parametrize("h", [1e-11, 0.01])
def test_a_point_on_a_corner_of_the_box_goes_to_eight_cells(h):
    expected = np.zeros((5, 5, 5))
    expected[np.ix_([0, -1], [0, -1], [0, -1])] = 1 / 8
    np.testing.assert_allclose(cell_masses(grid_of([[0.0, 1, 0]], 5, smoothing_lengths=h)), expected, atol=1e-15)


@pytest.mark.parametrize("box", [1, None, [1, 0, 1]])
@pytest.mark.parametrize(("dtype", "project"), [(np.float32, None), (np.float64, "x"), (np.float32, "z")])
def test_mass_and_fields_are_conserved_with_the_same_bits_everywhere(box, dtype, project):
    points, masses, lengths = clump(1500, dtype=dtype)
    lengths[7] = 1.5
    field = np.column_stack([10.0 ** np.linspace(-8, 8, 1500), points[:, 1] - 0.2])
    options = {"box": box, "project": project, "masses": masses, "field": field, "smoothing_lengths": lengths}
    cells = [40, 5] if project else [5, 40, 9]
    grid = grid_of(points, cells, **options)
    found = cell_masses(grid, project)
    assert (found.sum(), grid.mass) == pytest.approx((masses.sum(),) * 2, rel=1e-13)
    np.testing.assert_allclose(found[found > 0] @ grid.means[found > 0], masses @ field, rtol=1e-12)
    assert np.isnan(grid.means[found == 0]).all()
    for ranks, device in ((3, DEVICE), (7, "cpu")):
        other = grid_of(points, cells, ranks=ranks, device=device, **options)
        assert other.densities.tobytes() == grid.densities.tobytes() and other.means.tobytes() == grid.means.tobytes()
        assert (*other.low, *other.high, other.mass) == (*grid.low, *grid.high, grid.mass)


@pytest.mark.parametrize("weighted", [False, True])
def test_lengths_from_neighbours_are_those_of_a_density(weighted):
    points, masses, _ = clump(120)
    lengths = dense_density(points, 1, k=20, weighted=weighted)[0]
    grid = grid_of(points, 6, ranks=3, k=20, weighted=weighted, masses=masses)
    expected = grid_of(points, 6, smoothing_lengths=lengths, masses=masses)
    np.testing.assert_allclose(grid.densities, expected.densities, rtol=1e-9)


def test_many_stamps_go_in_rounds():
    """Each of these points lies on a corner of the box, and so has eight images."""
    grid = grid_of(np.zeros((60000, 3), np.float32), 2, ranks=3, smoothing_lengths=0.1)
    np.testing.assert_allclose(grid.densities, 60000, rtol=1e-13)


def test_coincident_points_keep_their_mass_in_their_cell():
    points = np.repeat([[0.1, 0.1], [0.9, 0.6]], [40, 50], axis=0)
    assert cell_masses(grid_of(points, 2, k=8)).tolist() == [[40, 0], [0, 50]]
    assert cell_masses(grid_of(points, 2, box=None, k=8)).ravel() == pytest.approx([40, 0, 0, 50])
    assert grid_of(points[:40], 3, box=None, k=8).mass == 40


def test_the_region_is_the_frame_of_the_points_or_a_cube_round_their_kernels():
    points = np.array([[-0.4, 0.1, 0.0], [0.3, 0.2, 0.1]])
    assert grid_of(points, 4, smoothing_lengths=0.1).low.tolist() == [-0.5] * 3
    grid = grid_of(points, 4, box=None, smoothing_lengths=np.array([0.1, 0.2]))
    np.testing.assert_allclose([grid.low, grid.high], [[-0.5, -0.3, -0.4], [0.5, 0.7, 0.6]], atol=1e-9)
    assert not grid_of(np.zeros((0, 3)), 4, smoothing_lengths=0.1).densities.any()


@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_a_grid_is_an_array_of_the_kind_of_the_points(library):
    points, masses, _ = clump(200, dtype=np.float32)
    convert = converter(library)
    grid = kith.Tree(convert(points), 1).grid(6, "y", field=convert(points))
    expected = grid_of(points, 6, project="y", field=points)
    assert type(grid.densities) is type(convert(masses))
    np.testing.assert_allclose(host(grid.means), expected.means, rtol=1e-6)


BAD_LENGTHS = [np.where(np.arange(100) == 90, value, 0.1) for value in (0, -1, np.nan, np.inf)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"smoothing_lengths": lengths}, "item 25 of the smoothing lengths on rank 3") for lengths in BAD_LENGTHS),
        ({"smoothing_lengths": 0}, "must be positive"),
        ({"k": 101}, "only 100 points"),
        ({"cells": 0}, r"1 to 2\^30 cells"),
        ({"cells": 2.5}, "whole numbers"),
        ({"cells": 10**6}, "too large"),
        ({"cells": [4, 4]}, "2 counts of cells for a grid in 3-D"),
        ({"cells": [4, 4, 4], "project": "z"}, "not projected"),
        ({"project": "w"}, "project must be one of"),
        ({"low": 0}, "both finite or neither"),
        ({"low": 0.5, "high": [1, 0.5, 1]}, "from 0.5 to 0.5 in y"),
        ({"low": np.nan, "high": 1}, "low end below"),
        ({"low": [0, 0], "high": [1, 1]}, "the region has 2 axes"),
        ({"low": 0, "high": 2}, "more than the box"),
        ({"low": 0, "high": 1e-200}, "out of the range"),
        ({"masses": np.full(100, 1e200), "field": np.full(100, 1e200)}, "overflows"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        grid_of(clump(100)[0], **{"cells": 4, "ranks": 4} | options)


@pytest.mark.parametrize(
    ("shape", "project", "message"),
    [((9, 4), None, "1 to 3 dimensions"), ((9, 2), "z", "no z axis"), ((9, 1), "x", "1-D"), ((0, 3), None, "a region")],
)
def test_points_that_have_no_such_grid_are_refused(shape, project, message):
    with pytest.raises(ValueError, match=message):
        grid_of(np.zeros(shape), 4, box=None, project=project, smoothing_lengths=1)
