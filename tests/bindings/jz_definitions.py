"""What jz-tree 1.2 documents that its calls give, as sums over all pairs. It stands in where that is not installed."""

from types import SimpleNamespace
from typing import NamedTuple

import dense_sums
import jax.numpy as jnp
import numpy as np
from bindings_support import brute_fof


class KNNBandwidth(NamedTuple):
    k: int


class PolynomialKDE(NamedTuple):
    mode: str = "gather"
    kernel: str = "cubic_spline"
    smoothing_fraction: float = 1


def GaussianKDE(mode="gather"):
    return PolynomialKDE(mode, "gaussian")


def knn(part, k, boxsize, part_query=None, result="rad_globalidx", reduce_func=None):
    distances, indices = dense_sums.nearest(jnp, getattr(part, "pos", part), k, part_query, boxsize)
    return {
        "rad_globalidx": lambda: (distances, indices),
        "rmax_imax": lambda: (distances[:, -1], indices[:, -1]),
        "drad": lambda: distances,
        "drmax": lambda: distances[:, -1],
        "mass": lambda: part.mass[indices],
        "part": lambda: SimpleNamespace(pos=part.pos[indices]),
        "rankidx": lambda: SimpleNamespace(idx=indices),
        "reduce": lambda: reduce_func(rnn=distances),
    }[result]()


def query_ball(part, radius, boxsize, part_query=None):
    inside = np.asarray(dense_sums.distances(jnp, part, part_query, boxsize) <= jnp.reshape(radius, (-1, 1)))
    return SimpleNamespace(indices=np.nonzero(inside)[1], offsets=np.cumsum([0, *inside.sum(1)]))


def fof_labels(part, rlink, boxsize, output_order):
    return part, brute_fof(np.asarray(part), rlink, boxsize)


def _kernels(owners, others, radii, kernel, boxsize, cutoff=3):
    """A row for each owner of a radius. Each kernel integrates to 1 over its ball."""
    u = dense_sums.distances(jnp, others, owners, boxsize) / jnp.reshape(radii, (-1, 1))
    shape = dense_sums.SHAPES[kernel.replace("tophat", "top_hat")]
    middles = (np.arange(100_000) + 0.5) / 100_000
    integral = np.mean(4 * np.pi * middles**2 * shape(np, middles, cutoff))
    inside = u <= 1 + 1e-12 if kernel == "gaussian" else u < 1
    return jnp.where(inside, shape(jnp, u, cutoff), 0) / (integral * jnp.reshape(radii, (-1, 1)) ** 3)


def kde(
    sources,
    bandwidth,
    weights=None,
    query=None,
    bandwidth_at="source",
    kernel="cubic_spline",
    cutoff_sigma=3,
    boxsize=None,
    exclude_self=True,
):
    targets = sources if query is None else query
    owners, others = (sources, targets) if bandwidth_at == "source" else (targets, sources)
    if isinstance(bandwidth, KNNBandwidth):
        bandwidth = knn(sources, bandwidth.k, boxsize, owners, "drmax")
    kernels = _kernels(owners, others, bandwidth, kernel, boxsize, cutoff_sigma)
    kernels = kernels.T if bandwidth_at == "source" else kernels
    if exclude_self:
        kernels = kernels * (1 - np.eye(len(sources)))
    return kernels @ (jnp.ones(len(sources)) if weights is None else weights)


def query_ball_reduction(part, radius, reduction, source_fields=None, query_fields=None, boxsize=None, part_query=None):
    """Queries own the radii. They gather the sources' fields, or scatter their own to the sources."""
    kernels = _kernels(part if part_query is None else part_query, part, radius, reduction.kernel, boxsize)
    return kernels @ source_fields if reduction.mode == "gather" else kernels.T @ query_fields


def knn_reduction(part, k, reduction, source_fields=None, query_fields=None, boxsize=None, part_query=None):
    radius = reduction.smoothing_fraction * knn(part, k, boxsize, part_query, "drmax")
    return query_ball_reduction(part, radius, reduction, source_fields, query_fields, boxsize, part_query)


def fof_and_catalogue(part, rlink, boxsize):
    part = SimpleNamespace(**{name: np.asarray(values) for name, values in vars(part).items()})
    labels = brute_fof(part.pos, rlink, boxsize)
    order, rows = np.argsort(labels, kind="stable"), []

    def nearest_image(apart):
        return apart - boxsize * np.round(apart / boxsize)

    for label in np.flatnonzero(np.bincount(labels) >= 20):
        members = labels == label

        def mean(values, members=members):
            return np.average(values[members], 0, part.mass[members])

        centre = (part.pos[label] + mean(nearest_image(part.pos - part.pos[label]))) % boxsize
        rows.append(
            {
                "count": members.sum(),
                "offset": np.searchsorted(labels[order], label),
                "mass": part.mass[members].sum(),
                "com_pos": centre,
                "com_vel": mean(part.vel),
                "com_inertia_radius": mean((nearest_image(part.pos - centre) ** 2).sum(1)) ** 0.5,
                "vel_disp": mean(((part.vel - mean(part.vel)) ** 2).mean(1)) ** 0.5,
                "v_rad": mean(part.v_rad),
                "v_rad_disp": mean((part.v_rad - mean(part.v_rad)) ** 2) ** 0.5,
                "scale_factor": mean(1 / part.zplus1),
            }
        )
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return SimpleNamespace(pos=part.pos[order]), SimpleNamespace(ngroups=len(rows), **columns)
