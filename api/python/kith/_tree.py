"""The tree and its queries."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from . import _core, _inputs
from ._context import Comm, Context, Device, context_for
from ._kinds import NUMPY, Array, Kind
from ._results import Catalogue, Densities, NeighbourLists, Neighbours, PairCounts, Particles

Box: TypeAlias = float | Sequence[float | None] | Array | None
"""None for open space, one period for all axes, or one for each with 0 or None where it is open."""

_CATALOGUE_COUNTS = ("total_groups", "total_members", "first_group", "first_member")
_CATALOGUE_TABLES = (  # These keep their second axis when it has one column.
    *("centres", "velocities", "densest_positions", "sizes_by_type", "masses_by_type"),
    *("overdensity_centres", "overdensity_radii", "overdensity_masses"),
)


class Tree:
    """The points of all ranks, arranged for searching. Build it once and query it many times.

    Building and querying are collective, and release the GIL. Results equal brute force, bit for bit, on any ranks,
    threads and device. They come in the order of the queries, as arrays of their kind. A point's index is its place in
    the input, counted through the ranks in order.

    Args:
        points: This rank's (N, D) coordinates, with D from 1 to 8. The tree copies what it needs. Arithmetic is in
            float32 for float32 and narrower types, and otherwise in float64.
        box: None for open space, one period for all axes, or one for each with 0 or None where it is open.
        ids: Distinct, non-negative integers that stand in for indices in ties and results.
        comm: An mpi4py communicator. By default, this process alone.
        device: Where to compute. "auto" follows arrays that are on a GPU, and takes large host arrays to one.
        context: In place of `comm` and `device`, for further settings.
    """

    def __init__(
        self,
        points: Array,
        box: Box = None,
        ids: Array | None = None,
        comm: Comm | None = None,
        *,
        device: Device = "auto",
        context: Context | None = None,
    ) -> None:
        self._build(context_for(comm, device, context), points, box, ids, None)

    def _build(self, context: Context, points: Array, box: Box, ids: Array | None, precision: str | None) -> None:
        self._context, self._turn, self._stream = context, context._turn, context._stream
        with self._turn:
            given = _inputs.points(points, "points", self._stream, precision)
            self._core = _core.Tree(
                context._core, points=given.exported, box=_inputs.box(box), ids=self._integers(ids, "ids")
            )
        self._kind = given.kind
        self._has_ids = ids is not None

    @property
    def size(self) -> int:
        """The number of points on all ranks."""
        return self._core.size

    @property
    def dimensions(self) -> int:
        """The number of coordinates that a point has."""
        return self._core.dimensions

    @property
    def dtype(self) -> str:
        """The precision of all arithmetic, "float32" or "float64"."""
        return self._core.dtype

    @property
    def device(self) -> str:
        """Where the tree is, "cpu" or "gpu"."""
        return "gpu" if self._core.on_gpu else "cpu"

    @property
    def transport(self) -> str:
        """What carries data between ranks: "nccl", "mpi" or "single"."""
        return self._core.transport

    def __repr__(self) -> str:
        return f"<kith.Tree of {self.size} {self.dtype} points in {self.dimensions}-D on the {self.device}>"

    def knn(
        self,
        k: int,
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
        max_distance: float = math.inf,
        kth_only: bool = False,
        index_dtype: Any = None,
        tree_order: bool = False,
        attributes: Sequence[Array] = (),
    ) -> Neighbours:
        """The k nearest points to each query, as `distances, indices`, ascending by (distance, index).

        Args:
            k: From 1 to the number of candidates.
            queries: (M, D) positions, anywhere. By default, this rank's points.
            exclude_self: Leaves out the point with the query's own index or id, but not others at distance zero.
            query_ids: Those indices or ids, for separate queries.
            max_distance: Farther points are left out: their places hold infinity, -1 and attributes of zero.
            kth_only: Gives the k-th neighbour alone, with no (M, k) array.
            index_dtype: int64 or int32. By default int64, except for JAX arrays when JAX has no 64-bit types.
            tree_order: Leaves rows on the rank, and in the order, in which they were computed; see `query_indices`.
            attributes: A list of per-point arrays, whose values at the neighbours come back in `attributes`.
        """
        with self._turn:
            search = _Search(self, k, queries, exclude_self, query_ids, max_distance, kth_only, index_dtype, attributes)
            arrays = self._core.knn(**search.options, tree_order=bool(tree_order))
        return search.neighbours(arrays)

    def knn_batches(
        self,
        k: int,
        callback: Callable[[Neighbours], object],
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
        max_distance: float = math.inf,
        kth_only: bool = False,
        index_dtype: Any = None,
        attributes: Sequence[Array] = (),
    ) -> None:
        """As `knn` in tree order, but hands the rows to `callback` in batches of bounded size.

        Ranks may get different numbers of batches, so the callback must make no collective call. An exception from it
        is raised here, and as a RuntimeError on the other ranks.
        """
        raised: list[BaseException] = []

        def receive(arrays: dict[str, _core.Array]) -> str | None:
            try:
                callback(search.neighbours(arrays))
            except BaseException as error:
                raised.append(error)
                return f"the batch callback raised {error!r}"
            return None

        try:
            with self._turn:
                search = _Search(
                    self, k, queries, exclude_self, query_ids, max_distance, kth_only, index_dtype, attributes
                )
                self._core.knn_batches(receive, search.kind.gpu is not None, **search.options, tree_order=True)
        except RuntimeError:
            if not raised:
                raise
        if raised:
            raise raised.pop()

    def fof(self, link_length: float) -> Array:
        """Each point's friends-of-friends label: the smallest index in its group.

        Points link at a distance of `link_length` or less.
        """
        with self._turn:
            arrays = self._core.fof(link_length=_inputs.real(link_length, "link_length"))
        return self._kind.column(arrays["labels"], fits_int32=not self._has_ids and self.size < 2**31)

    def catalogue(
        self,
        link_length: float,
        min_members: int = 20,
        *,
        masses: Array | None = None,
        velocities: Array | None = None,
        ids: Array | None = None,
        types: Array | None = None,
        potentials: Array | None = None,
        values: Array | None = None,
        type_count: int = 6,
        attached: Particles | None = None,
        attach_rule: Literal["gadget", "swift"] = "gadget",
        overdensities: Sequence[float] = (),
        background: Particles | None = None,
        observer: Sequence[float] | None = None,
        densest: bool = False,
        members: bool = True,
    ) -> Catalogue:
        """Friends-of-friends groups of at least `min_members`, and their properties, in the units of the input.

        Args:
            link_length: Points link at this distance or less.
            masses: Of the tree's points, as are the next five. By default, 1.
            velocities: For mean velocities and dispersions.
            ids: Order the groups and fill the member list. By default, indices or the tree's ids.
            types: Integers below `type_count`, for sizes and masses by type.
            potentials: Choose the centres of overdensity spheres. By default, the densest point does.
            values: Anything else to average over each group.
            attached: Particles that join the group of their nearest point, but link nothing.
            attach_rule: "gadget" reaches 8 link lengths and counts them toward `min_members`; "swift" reaches less than
                one and does not.
            overdensities: Mean densities, as mass over volume, for which to find a sphere round each group.
            background: Particles that count in those spheres and in nothing else.
            observer: A position from which to measure radial velocities.
            densest: Finds each group's densest point, at the cost of a neighbour search.
            members: Gives the results that have a row for each particle.
        """
        with self._turn:
            arrays = self._core.catalogue(
                link_length=_inputs.real(link_length, "link_length"),
                min_members=_inputs.integer(min_members, "min_members"),
                fields=self._fields(Particles(None, masses, velocities, ids, types, potentials, values)),
                type_count=_inputs.integer(type_count, "type_count"),
                attached=self._particles(attached, "attached"),
                attach_rule=_inputs.choice(attach_rule, ("gadget", "swift"), "attach_rule"),
                overdensities=_inputs.reals(overdensities, "overdensities"),
                background=self._particles(background, "background"),
                observer=_inputs.reals(observer, "observer"),
                densest=bool(densest),
                members=bool(members),
            )
        columns: dict[str, Any] = {name: int(NUMPY.column(arrays.pop(name))[0]) for name in _CATALOGUE_COUNTS}
        for name, array in arrays.items():
            is_table = name in _CATALOGUE_TABLES or array.columns > 1
            columns[name] = self._kind.table(array) if is_table else self._kind.column(array)
        return Catalogue(**columns)

    def radius_counts(
        self,
        radius: float | Array,
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
    ) -> Array:
        """How many points lie at `radius` or nearer, which is one number or one for each query. See `knn`."""
        with self._turn:
            kind, options = self._radius_options(radius, queries, exclude_self, query_ids)
            arrays = self._core.radius_counts(**options)
        return kind.column(arrays["counts"])

    def radius_search(
        self,
        radius: float | Array,
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
    ) -> NeighbourLists:
        """The points that `radius_counts` counts, as `offsets, distances, indices`."""
        with self._turn:
            kind, options = self._radius_options(radius, queries, exclude_self, query_ids)
            arrays = self._core.radius_search(**options)
        return NeighbourLists(**{name: kind.column(array) for name, array in arrays.items()})

    def density(
        self,
        k: int = 32,
        queries: Array | None = None,
        *,
        kernel: Literal["cubic_spline", "wendland_c2"] = "cubic_spline",
        masses: Array | None = None,
        field: Array | None = None,
    ) -> Densities:
        """SPH smoothing lengths and densities at each query, and kernel-weighted means of a per-point `field`.

        The kernel falls to zero at the k-th neighbour, counting the point itself. Masses are 1 by default.
        """
        with self._turn:
            kind, exported = self._queries(queries, "queries")
            values = None if field is None else _inputs.field(field, "field", self._stream, "reals")
            arrays = self._core.density(
                k=_inputs.integer(k, "k"),
                kernel=_inputs.choice(kernel, ("cubic_spline", "wendland_c2"), "kernel"),
                masses=self._reals(masses, "masses"),
                field=values and values.exported,
                queries=exported,
            )
        means = values and kind.wrap(arrays["means"], (arrays["means"].rows, *values.trailing))
        return Densities(kind.column(arrays["smoothing_lengths"]), kind.column(arrays["densities"]), means)

    def pairs(
        self,
        edges: Sequence[float] | Array,
        others: Array | None = None,
        *,
        weights: Array | None = None,
        other_weights: Array | None = None,
    ) -> PairCounts:
        """Pairs by distance: within the tree, or of a point in it and one of `others`.

        Bin i holds the pairs with edges[i] < distance <= edges[i + 1]. A pair weighs the product of its weights.
        """
        with self._turn:
            arrays = self._core.pairs(
                edges=_inputs.reals(edges, "edges"),
                others=self._queries(others, "others")[1],
                weights=self._reals(weights, "weights"),
                other_weights=self._reals(other_weights, "other_weights"),
            )
        return PairCounts(**{name: NUMPY.column(array) for name, array in arrays.items()})

    def _reals(self, values: Array | None, name: str) -> object:
        return None if values is None else _inputs.field(values, name, self._stream, "reals").exported

    def _integers(self, values: Array | None, name: str) -> object:
        return None if values is None else _inputs.field(values, name, self._stream, "integers").exported

    def _queries(self, queries: Array | None, name: str) -> tuple[Kind, object]:
        if queries is None:
            return self._kind, None
        given = _inputs.points(queries, name, self._stream, self.dtype)
        return given.kind, given.exported

    def _radius_options(
        self, radius: float | Array, queries: Array | None, exclude_self: bool, query_ids: Array | None
    ) -> tuple[Kind, dict[str, object]]:
        kind, exported = self._queries(queries, "queries")
        one = _inputs.is_scalar(radius) or radius is None
        return kind, {
            "radius": _inputs.real(radius, "radius") if one else -1.0,
            "radii": None if one else self._reals(radius, "radius"),
            "queries": exported,
            "exclude_self": bool(exclude_self),
            "query_ids": self._integers(query_ids, "query_ids"),
        }

    def _fields(self, particles: Particles) -> dict[str, object]:
        reals = ("masses", "velocities", "potentials", "values")
        return {name: self._reals(getattr(particles, name), name) for name in reals} | {
            name: self._integers(getattr(particles, name), name) for name in ("ids", "types")
        }

    def _particles(self, particles: Particles | None, name: str) -> dict[str, object] | None:
        if particles is None:
            return None
        if not isinstance(particles, Particles):
            raise TypeError(f"{name} must be a kith.Particles, not {type(particles).__name__}")
        positions = _inputs.points(particles.positions, f"{name} positions", self._stream, self.dtype)
        return self._fields(particles) | {"positions": positions.exported}


class _Search:
    """The options of a kNN call, and the shapes and types in which its rows go back."""

    def __init__(
        self,
        tree: Tree,
        k: int,
        queries: Array | None,
        exclude_self: bool,
        query_ids: Array | None,
        max_distance: float,
        kth_only: bool,
        index_dtype: Any,
        attributes: Sequence[Array],
    ) -> None:
        if not isinstance(attributes, list | tuple):
            raise TypeError("attributes must be a list of arrays, such as [masses]")
        self.kind, exported = tree._queries(queries, "queries")
        self._attributes = [_inputs.field(values, "an attribute", tree._stream, "anything") for values in attributes]
        self._row = () if kth_only else (_inputs.integer(k, "k"),)
        self.options = {
            "k": _inputs.integer(k, "k"),
            "queries": exported,
            "exclude_self": bool(exclude_self),
            "query_ids": tree._integers(query_ids, "query_ids"),
            "max_distance": _inputs.real(max_distance, "max_distance"),
            "kth_only": bool(kth_only),
            "narrow": _inputs.index_dtype(index_dtype, self.kind.index_dtype()) == "int32",
            "attributes": [attribute.exported for attribute in self._attributes],
        }

    def neighbours(self, arrays: dict[str, _core.Array]) -> Neighbours:
        shape = (arrays["distances"].rows, *self._row)
        result = Neighbours(self.kind.wrap(arrays["distances"], shape), self.kind.wrap(arrays["indices"], shape))
        for number, given in enumerate(self._attributes):
            array = arrays[f"attribute{number}"]
            values = self.kind.wrap(array, shape + given.trailing)
            result.attributes += (values if array.dtype == given.dtype else self.kind.cast(values, given.dtype),)
        if "query_indices" in arrays:
            result.query_indices = self.kind.column(arrays["query_indices"])
        return result
