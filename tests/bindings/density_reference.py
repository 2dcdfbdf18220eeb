"""Densities as dense sums in float64, from the definitions in docs/neighbour-sums.md."""

import functools
import math

import numpy as np
from bindings_support import squares

KERNELS = {
    "cubic_spline": lambda u: np.where(u < 0.5, 1 - 6 * u**2 + 6 * u**3, 2 * (1 - u) ** 3),
    "wendland_c2": lambda u: (1 - u) ** 4 * (1 + 4 * u),
    "wendland_c4": lambda u: (1 - u) ** 6 * (1 + 6 * u + 35 / 3 * u**2),
    "wendland_c6": lambda u: (1 - u) ** 8 * (1 + 8 * u + 25 * u**2 + 32 * u**3),
    "top_hat": np.ones_like,
    "linear": lambda u: 1 - u,
    "quadratic": lambda u: (1 - u) ** 2,
}
ON_A_LINE = {
    "wendland_c2": lambda u: (1 - u) ** 3 * (1 + 3 * u),
    "wendland_c4": lambda u: (1 - u) ** 5 * (1 + 5 * u + 8 * u**2),
    "wendland_c6": lambda u: (1 - u) ** 7 * (1 + 7 * u + 19 * u**2 + 21 * u**3),
}


def ball(dimensions):
    return math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)


@functools.cache
def normalised(kernel, dimensions, cutoff):
    """The kernel for h = 1, as a function of the distance."""

    def shape(u):
        if kernel == "gaussian":
            return np.where(u <= 1, np.exp(-((cutoff * u) ** 2) / 2), 0)
        return np.where(u < 1, (KERNELS | (ON_A_LINE if dimensions == 1 else {}))[kernel](np.minimum(u, 1)), 0)

    nodes, weights = np.polynomial.legendre.leggauss(40)
    u = np.concatenate([nodes + 1, nodes + 3]) / 4
    volume = dimensions * ball(dimensions) * np.sum(np.tile(weights, 2) / 4 * shape(u) * u ** (dimensions - 1))
    return lambda u: shape(u) / volume


def weighted_lengths(distances, k, kernel, dimensions):
    nearest = np.sort(distances, axis=1)
    low, high = np.zeros(len(nearest)), 4 * nearest[:, k - 1]
    for _ in range(55):
        middle = (low + high) / 2
        is_short = ball(dimensions) * kernel(nearest / middle[:, None]).sum(axis=1) < k
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return high


def dense_density(
    points,
    box,
    k=32,
    queries=None,
    kernel="cubic_spline",
    masses=None,
    field=None,
    weighted=False,
    smoothing_lengths=None,
    mode="gather",
    exclude_self=False,
    gaussian_cutoff=3,
):
    """The smoothing lengths, the densities and, with a field, the means."""
    dimensions = points.shape[1]
    shape = normalised(kernel, dimensions, gaussian_cutoff)
    distances = np.sqrt(squares(points, queries, box))
    of_owners = distances if mode == "gather" else np.sqrt(squares(points, box=box))
    if smoothing_lengths is not None:
        h = np.broadcast_to(smoothing_lengths, len(of_owners)).astype(float)
    else:
        h = weighted_lengths(of_owners, k, shape, dimensions) if weighted else np.sort(of_owners, axis=1)[:, k - 1]
    paired = h[:, None] if mode == "gather" else h[None]
    weights = shape(distances / paired) / paired**dimensions
    if exclude_self:
        np.fill_diagonal(weights, 0)
    masses = np.ones(len(points)) if masses is None else masses.astype(float)
    densities = weights @ masses
    if field is None:
        return h, densities
    with np.errstate(invalid="ignore"):
        return h, densities, (weights * masses) @ field / densities[:, None]
