"""Distances and kernel sums over all pairs, in NumPy, JAX or PyTorch. JAX and PyTorch can differentiate them."""

import math

import numpy as np
from scipy.integrate import quad

SHAPES = {
    "top_hat": lambda xp, u, cutoff: 1 + 0 * u,
    "linear": lambda xp, u, cutoff: 1 - u,
    "quadratic": lambda xp, u, cutoff: (1 - u) ** 2,
    "cubic_spline": lambda xp, u, cutoff: xp.where(u < 0.5, 1 - 6 * u**2 + 6 * u**3, 2 * (1 - u) ** 3),
    "wendland_c2": lambda xp, u, cutoff: (1 - u) ** 4 * (1 + 4 * u),
    "gaussian": lambda xp, u, cutoff: xp.exp(-((cutoff * u) ** 2) / 2),
}


def distances(xp, points, queries=None, box=None):
    """A row for each query. A distance of zero has a derivative of zero."""
    apart = (points if queries is None else queries)[:, None] - points[None]
    if box:
        apart = apart - box * xp.round(apart / box)
    squares = (apart**2).sum(-1)
    return xp.where(squares > 0, xp.sqrt(xp.where(squares > 0, squares, 1)), 0)


def nearest(xp, points, k, queries=None, box=None):
    """The distances and indices of the k nearest points."""
    table = distances(xp, points, queries, box)
    indices = xp.argsort(table, 1)[:, :k]
    return table[np.arange(len(table))[:, None], indices], indices


def densities(
    xp,
    points,
    k=32,
    queries=None,
    box=None,
    *,
    masses=None,
    field=None,
    smoothing_lengths=None,
    kernel="cubic_spline",
    mode="gather",
    exclude_self=False,
    weighted=False,
    gaussian_cutoff=3,
):
    """The smoothing lengths, densities and, with a field, means that kith.density defines."""
    dimensions = points.shape[1]
    ball = math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
    mean = quad(lambda u: dimensions * u ** (dimensions - 1) * SHAPES[kernel](np, u, gaussian_cutoff), 0, 1)[0]

    def weights(table, h):
        """The kernel over its mean in the ball, for a row of distances for each of the lengths."""
        inside = table <= h[:, None] if kernel == "gaussian" else table < h[:, None]
        return xp.where(inside, SHAPES[kernel](xp, table / h[:, None], gaussian_cutoff), 0) / mean

    owners = queries if mode == "gather" else None
    h = nearest(xp, points, k, owners, box)[0][:, -1]
    if smoothing_lengths is not None:
        h = smoothing_lengths + 0 * h
    elif weighted:
        table = distances(xp, points, owners, box)
        for _ in range(8):  # Newton's method, whose derivative converges as its value does.
            slope = (weights(table, h * (1 + 1e-5)) - weights(table, h * (1 - 1e-5))).sum(1) / (2e-5 * h)
            h = h - (weights(table, h).sum(1) - k) / slope

    table = distances(xp, points, queries, box)
    kernels = weights(table if mode == "gather" else table.T, h) / (ball * h[:, None] ** dimensions)
    kernels = kernels if mode == "gather" else kernels.T
    if exclude_self:
        kernels = kernels - xp.diag(xp.diag(kernels))
    masses = xp.ones_like(points[:, 0]) if masses is None else masses
    sums = kernels @ masses
    return (h, sums) if field is None else (h, sums, (kernels * masses) @ field / sums[:, None])


CASES = {
    "k-th neighbour": ({"k": 9}, ["masses", "field"]),
    "weighted": ({"k": 16, "weighted": True, "kernel": "wendland_c2"}, ["masses"]),
    "separate queries": ({"k": 9, "kernel": "quadratic"}, ["queries", "field"]),
    "scatter": ({"k": 9, "mode": "scatter", "exclude_self": True, "kernel": "gaussian"}, ["masses"]),
    "given lengths": ({"mode": "scatter"}, ["queries", "masses", "field", "smoothing_lengths"]),
}
"""Options of densities, and the arrays besides the points that each case gives."""


def case(name, count=48, queries=18):
    """Its options, and its float64 arrays by name, in the unit box."""
    rng = np.random.default_rng(5)
    arrays = {
        "points": rng.random((count, 3)),
        "queries": rng.random((queries, 3)),
        "masses": rng.random(count) + 0.5,
        "field": rng.normal(size=(count, 2)),
        "smoothing_lengths": 0.35 + 0.1 * rng.random(count),
    }
    options, given = CASES[name]
    return {**options, "box": 1.0}, {key: arrays[key] for key in ("points", *given)}


def results_of(found):
    """Those of kith.density, in the form that `densities` gives."""
    return tuple(each for each in (found.smoothing_lengths, found.densities, found.means) if each is not None)


def loss_of(xp, results):
    """A number that depends on every entry, each in another way."""
    return sum(xp.sin(each / 7).sum() for each in results)
