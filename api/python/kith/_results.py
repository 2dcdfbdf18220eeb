"""What queries take and give besides plain arrays. N counts this rank's points, M its queries and G its groups."""

from dataclasses import dataclass
from typing import NamedTuple

from ._kinds import Array


class _Pair(NamedTuple):
    distances: Array
    indices: Array


class Neighbours(_Pair):
    """Unpacks as `distances, indices`: (M, k) each, or (M,) with `kth_only`. Rows ascend by (distance, index)."""

    attributes: tuple[Array, ...] = ()
    """Each attribute's values at the neighbours: (M, k, ...) for one of shape (N, ...)."""
    query_indices: Array | None = None
    """In tree order and in batches, the index of each row's query."""


class NeighbourLists(NamedTuple):
    """The neighbours of query i are entries `offsets[i]:offsets[i + 1]`."""

    offsets: Array
    distances: Array
    """None if they were not asked for."""
    indices: Array


@dataclass(frozen=True, eq=False)
class Densities:
    """SPH estimates at each query."""

    smoothing_lengths: Array
    """h, the distance to the k-th neighbour."""
    densities: Array
    """sum(m W(r, h)); infinite where h is 0."""
    means: Array | None = None
    """sum(m W field) / sum(m W), if a field was given."""


@dataclass(frozen=True, eq=False)
class PairCounts:
    """NumPy arrays with one value for each bin, the same on every rank. A pair counts once."""

    counts: Array
    weighted: Array | None = None
    """The sums of the products of weights, if any were given."""
    correlation: Array | None = None
    """If every axis is periodic: pairs over those of a uniform field, less 1. NaN past half the box."""


@dataclass(frozen=True, eq=False)
class Particles:
    """Particles that are not in the tree, for `Tree.catalogue`. The fields are those that it takes for the tree's."""

    positions: Array
    masses: Array | None = None
    velocities: Array | None = None
    ids: Array | None = None
    types: Array | None = None
    potentials: Array | None = None
    values: Array | None = None


@dataclass(frozen=True, eq=False)
class Catalogue:
    """This rank's consecutive block of the groups, which go by size, descending, then by smallest particle id.

    Arrays have a row for each group unless it says otherwise, and are None if what they need was not given or asked
    for. Means are weighted by mass. Positions lie inside the box.
    """

    total_groups: int
    total_members: int
    first_group: int
    """The index of this rank's first group in the whole catalogue."""
    first_member: int
    """Where this rank's `member_ids` start in the whole member list."""
    sizes: Array
    offsets: Array
    """Where each group starts in the whole member list."""
    labels: Array
    """As `Tree.fof` gives them."""
    masses: Array
    centres: Array
    inertia_radii: Array
    """Root mean square distance from the centre."""
    extents: Array
    """Distance from the centre to the farthest member."""
    percolating: Array | None = None
    """Bit a is set if the group closes round axis a, so that it has no true centre."""
    sizes_by_type: Array | None = None
    masses_by_type: Array | None = None
    velocities: Array | None = None
    velocity_dispersions: Array | None = None
    """One-dimensional."""
    radial_velocities: Array | None = None
    means: Array | None = None
    """Of `values`."""
    densest_positions: Array | None = None
    overdensity_centres: Array | None = None
    overdensity_radii: Array | None = None
    """A column for each overdensity, like `overdensity_masses`."""
    overdensity_masses: Array | None = None
    member_ids: Array | None = None
    """This rank's block of the member list, which ascends by (group, type, id)."""
    group_indices: Array | None = None
    """For each of this rank's points, its group, or -1."""
    attached_group_indices: Array | None = None
    """Likewise for its attached particles."""
