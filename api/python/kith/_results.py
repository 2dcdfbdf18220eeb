"""What queries take and give besides plain arrays. N counts this rank's points, M its queries and G its groups."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from ._kinds import Array, is_jax, load_jax_support, on_host

COUNTS = ("total_groups", "total_members", "first_group", "first_member", "total", "first")
"""The members of a catalogue, and of its subhaloes, that are single numbers."""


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
    """(M + 1,): where each query's list starts, and where the last one ends."""
    distances: Array
    """The distance of each entry; None if they were not asked for."""
    indices: Array
    """The index, or id, of each entry."""


@dataclass(frozen=True, eq=False)
class Densities:
    """SPH estimates at each query."""

    smoothing_lengths: Array
    """h. In scatter mode, there is one for each of the tree's points instead."""
    densities: Array
    """sum(m W(r, h)); infinite where h is 0."""
    means: Array | None = None
    """sum(m W field) / sum(m W), if a field was given; NaN where that divides by zero."""


@dataclass(frozen=True, eq=False)
class DensityGradients:
    """The derivatives of a function of densities in each of their inputs, and shaped like it."""

    d_points: Array
    """Includes the way in which smoothing lengths that were not given follow the positions."""
    d_masses: Array
    """In the masses, whether they were given or not."""
    d_queries: Array | None = None
    """If there were separate queries."""
    d_field: Array | None = None
    """If a field was given."""
    d_lengths: Array | None = None
    """If smoothing lengths were given. Where they were one number, add up all rows."""


@dataclass(frozen=True, eq=False)
class Sums:
    """Your own sums over neighbours."""

    sums: Array
    """(M, terms)"""
    found_radii: Array
    """The radius of each query or, unless the sum gathers, of each of the tree's points."""


@dataclass(frozen=True, eq=False)
class Grid:
    """This rank's planes of a grid, which are consecutive along its first axis. Arrays are float64."""

    densities: Array
    """`(planes, *shape[1:])`: the mass in each cell over its volume or, in a projection, its area."""
    means: Array | None
    """Of the field, if one was given, weighted by that mass. NaN in a cell that has none."""
    shape: tuple[int, ...]
    """Of the whole grid, without the projected axis."""
    low: Array
    """The lower corner of the region, on all axes. It is a NumPy array unless JAX traces it, like `high`."""
    high: Array
    """Its upper corner."""
    first_plane: int
    """The index of this rank's first plane in the whole grid."""
    mass: float
    """The mass in the whole grid."""


@dataclass(frozen=True, eq=False)
class PairCounts:
    """The same on every rank, as NumPy arrays unless JAX traces it. A pair counts once.

    The first three have the shape (bins,), or (bins, second bins) if there are edges of pi or of mu.
    """

    counts: Array
    """The number of pairs in each bin."""
    weighted: Array | None = None
    """The sums of the products of weights, if any were given."""
    correlation: Array | None = None
    """If every axis is periodic: pairs over those of a uniform field, less 1. NaN past half the box."""
    projected_correlation: Array | None = None
    """w_p for each bin of r_p, if there is a correlation in bins of pi."""
    multipoles: Array | None = None
    """(bins, 3): orders 0, 2 and 4, if there is a correlation in bins of mu that run from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Padded:
    """Positions of which only the first `count` are live, for JAX, whose arrays cannot change their size under jit.

    It can be given wherever positions are. Their other arrays, such as masses, have as many rows as `values`, and take
    the same count. The rows after it may hold anything.
    """

    values: Array
    count: Array | int

    def __post_init__(self) -> None:
        load_jax_support()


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
    softenings: Array | None = None
    internal_energies: Array | None = None
    candidates: Array | None = None

    def __post_init__(self) -> None:
        if is_jax(self.positions):
            load_jax_support()


@dataclass(frozen=True, eq=False)
class Subhaloes:
    """This rank's consecutive block of the bound subhaloes, which go by group, then by size, descending.

    Arrays have a row for each subhalo, and count only its own particles. Velocities are peculiar. An array is None if
    what it needs was not given or asked for.
    """

    total: int
    """The number of subhaloes on all ranks."""
    first: int
    """The index of this rank's first subhalo among them all."""
    sizes: Array
    """(S,): the number of members."""
    offsets: Array
    """Where each subhalo starts in the whole member list."""
    groups: Array
    """The index of its group in the whole catalogue."""
    ranks: Array
    """Its place in that group, from 0."""
    parent_ranks: Array
    """The place in that group of the innermost subhalo round it, or 0."""
    most_bound_ids: Array
    """(S,): the id of the member of lowest energy."""
    positions: Array
    """(S, 3): the member of lowest potential. Radii are measured from here."""
    masses: Array
    """(S,): the mass of the members."""
    centres: Array
    """(S, 3): the centre of mass."""
    velocities: Array
    """(S, 3): the mean velocity."""
    velocity_dispersions: Array
    """(S,): the one-dimensional dispersion, with the Hubble flow."""
    spins: Array
    """(S, 3): the physical angular momentum over the mass."""
    vmax: Array
    """(S,): the greatest circular velocity."""
    vmax_radii: Array
    """(S,): the physical radius at which it is reached."""
    half_mass_radii: Array
    """(S,): the physical radius that holds half the mass."""
    sizes_by_type: Array | None = None
    """(S, types), if types were given."""
    masses_by_type: Array | None = None
    """(S, types), if types were given."""
    half_mass_radii_by_type: Array | None = None
    """(S, types), if types were given; 0 for a type that it lacks."""
    overdensity_radii: Array | None = None
    """(S, overdensities): the comoving radius inside which its members have each mean density."""
    overdensity_masses: Array | None = None
    """(S, overdensities): their mass inside that radius."""
    spin_parameters: Array | None = None
    """(S, overdensities): Bullock's spin parameter in each sphere."""
    axis_ratios: Array | None = None
    """(S, 2): b / a and c / a."""
    axes: Array | None = None
    """(S, 3, 3): the unit vectors along a, b and c."""
    concentrations: Array | None = None
    """(S, overdensities): that of the NFW profile with the same peak of the circular velocity."""
    profiles: Array | None = None
    """(S, profile radii): the mass of the members inside each."""
    aperture_masses: Array | None = None
    """(S, apertures): the mass of the members inside each."""
    aperture_masses_by_type: Array | None = None
    """(S, apertures, types), if types were given."""
    first_member: int = field(default=0, repr=False)
    member_ids: Array | None = field(default=None, repr=False)
    """The catalogue's own, like `first_member`."""

    def members(self, index: int) -> Array:
        """The ids of a subhalo's particles, the most bound first. See `Catalogue.members`."""
        return _members(self, "subhalo", index, self.first, self.total)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """This rank's consecutive block of the groups, which go by size, descending, then by smallest particle id.

    Arrays have a row for each group unless it says otherwise, and are None if what they need was not given or asked
    for. Means are weighted by mass. Positions lie inside the box.
    """

    total_groups: int
    """The number of groups on all ranks."""
    total_members: int
    """The number of particles in those groups."""
    first_group: int
    """The index of this rank's first group in the whole catalogue."""
    first_member: int
    """Where this rank's `member_ids` start in the whole member list."""
    sizes: Array
    """(G,): the number of members."""
    offsets: Array
    """Where each group starts in the whole member list."""
    labels: Array
    """(G,): the label that `Tree.fof` gives the members."""
    masses: Array
    """(G,): the mass of the members."""
    centres: Array
    """(G, D): the centre of mass."""
    inertia_radii: Array
    """Root mean square distance from the centre."""
    extents: Array
    """Distance from the centre to the farthest member."""
    percolating: Array | None = None
    """Bit a is set if the group closes round axis a, so that it has no true centre."""
    sizes_by_type: Array | None = None
    """(G, types), if types were given."""
    masses_by_type: Array | None = None
    """(G, types), if types were given."""
    velocities: Array | None = None
    """(G, D): the mean velocity."""
    velocity_dispersions: Array | None = None
    """(G,): the one-dimensional dispersion about that mean."""
    radial_velocities: Array | None = None
    """(G,): the mean velocity away from the observer."""
    means: Array | None = None
    """The means of the argument `values`."""
    densest_positions: Array | None = None
    """(G, D): the linking point of highest density."""
    overdensity_centres: Array | None = None
    """(G, 3): the first subhalo if those were asked for, or else the member of lowest potential or the densest one."""
    overdensity_radii: Array | None = None
    """(G, overdensities): the outermost radius at which the mean density inside equals each threshold."""
    overdensity_masses: Array | None = None
    """(G, overdensities): the mass of all particles inside that radius, members or not."""
    member_ids: Array | None = None
    """This rank's block of the member list, which ascends by (group, type, id). With subhaloes, a group's members go by
    subhalo and then by rising energy, and those in no subhalo follow."""
    group_indices: Array | None = None
    """For each of this rank's points, its group, or -1."""
    attached_group_indices: Array | None = None
    """Likewise for its attached particles."""
    member_indices: Array | None = None
    """Beside `member_ids`: a point's index, or the size of the tree plus an attached particle's index."""
    subhalo_counts: Array | None = None
    """(G,): the number of subhaloes."""
    first_subhaloes: Array | None = None
    """(G,): the index of the first among all subhaloes, or -1."""
    positions: Array | None = None
    """(G, 3), with subhaloes: the position of the first, or else the centre of mass."""
    subhaloes: Subhaloes | None = None
    """The table of subhaloes, if they were asked for."""
    spins: Array | None = None
    """(G, 3): the physical angular momentum over the mass."""
    spin_parameters: Array | None = None
    """(G, overdensities): Bullock's spin parameter in each sphere."""
    axis_ratios: Array | None = None
    """(G, 2): b / a and c / a."""
    axes: Array | None = None
    """(G, 3, 3): `axes[g, 0]` is the unit vector along a, the major axis."""
    vmax: Array | None = None
    """(G,): the greatest circular velocity."""
    vmax_radii: Array | None = None
    """(G,): the physical radius at which it is reached."""
    concentrations: Array | None = None
    """(G, overdensities): the NFW concentration of each sphere, or NaN if none fits."""
    profiles: Array | None = None
    """The mass of all particles, members or not, inside each of the profile radii."""
    aperture_masses: Array | None = None
    """The mass of the members inside each aperture."""
    aperture_masses_by_type: Array | None = None
    """(G, apertures, types), if types were given."""

    def members(self, index: int) -> Array:
        """The ids of the particles of the group with this index in the whole catalogue.

        It is not collective, and never gives a part of a group: it raises LookupError unless this rank holds both the
        group's row and all its members. See `join`.
        """
        return _members(self, "group", index, self.first_group, self.total_groups)

    def trimmed(self) -> "Catalogue":
        """A catalogue that was made with a capacity, without its padding. It holds NumPy arrays.

        If shard_map has laid the shards' blocks end to end, this is the whole catalogue.
        """
        columns = _trimmed(self)
        return Catalogue(**columns, subhaloes=self.subhaloes and Subhaloes(**_trimmed(self.subhaloes)))

    @staticmethod
    def join(blocks: Sequence["Catalogue"]) -> "Catalogue":
        """The whole catalogue, from the blocks of all ranks, as `comm.gather` gives them. It holds NumPy arrays."""
        sizes = [len(block.sizes) for block in blocks]
        starts = np.cumsum([0, *sizes]).tolist()
        if not blocks or starts != [*(block.first_group for block in blocks), blocks[0].total_groups]:
            raise ValueError("join needs the blocks of all ranks, in order")
        columns = _joined(Catalogue, blocks, "subhaloes")
        if parts := [block.subhaloes for block in blocks if block.subhaloes]:
            columns["subhaloes"] = Subhaloes(
                **_joined(Subhaloes, parts, "member_ids"), member_ids=columns["member_ids"]
            )
        return Catalogue(**columns)


def _trimmed(table: Catalogue | Subhaloes) -> dict[str, Any]:
    live = np.asarray(table.sizes) > 0

    def trim(name: str, padded: Array) -> Any:
        values = np.asarray(padded)
        if name in COUNTS:
            return int(values.flat[0])
        if name in ("member_ids", "member_indices"):
            return values[values >= 0]
        return values if name.endswith("group_indices") else values[live]

    return {name: trim(name, each) for name, each in vars(table).items() if each is not None and name != "subhaloes"}


def _joined(kind: type[Catalogue | Subhaloes], blocks: Sequence[Catalogue | Subhaloes], skipped: str) -> dict[str, Any]:
    def join(parts: list[Any]) -> Any:
        if parts[0] is None or isinstance(parts[0], int):
            return parts[0]
        return np.concatenate([on_host(part) for part in parts])

    names = [each.name for each in fields(kind) if each.name != skipped]
    return {name: join([getattr(block, name) for block in blocks]) for name in names}


def _members(table: Catalogue | Subhaloes, kind: str, index: int, first: int, total: int) -> Array:
    if table.member_ids is None:
        raise ValueError("this catalogue has no member list; make it with members=True")
    if not -total <= operator.index(index) < total:
        raise IndexError(f"there is no {kind} {index}; the catalogue has {total}")
    row = operator.index(index) % total - first
    if 0 <= row < len(table.sizes):
        start = int(table.offsets[row]) - table.first_member
        end = start + int(table.sizes[row])
        if start >= 0 and end <= len(table.member_ids):
            return table.member_ids[start:end]
    raise LookupError(
        f"this rank does not hold all of {kind} {index}; use kith.Catalogue.join(comm.allgather(catalogue))"
    )
