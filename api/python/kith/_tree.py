"""The tree and its queries."""

import math
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from . import _core, _inputs, _mix_ups, _shapes, _sum_source, _units
from ._arguments import Arguments
from ._context import Context, Device, context_for
from ._kinds import Array, is_jax
from ._moves import Move
from ._results import (
    Catalogue,
    Densities,
    DensityGradients,
    Grid,
    NeighbourLists,
    Neighbours,
    PairCounts,
    Particles,
    Sums,
)
from ._shapes import Arrays
from ._spanning_tree import SpanningTree
from ._staged.twin import Twin, is_tensor, needs_jax
from ._turns import Comm, TakesTurns, ThreadRank, collective

if TYPE_CHECKING:
    from ._jax.tree import JaxTwin
    from ._staged.calls import Replay

Box: TypeAlias = float | Sequence[float | None] | Array | None
"""None for open space, one period for all axes, or one for each with 0 or None where it is open."""

AxisName: TypeAlias = Hashable | tuple[Hashable, ...] | None
"""One axis of a JAX mesh, or several."""

Kernel: TypeAlias = Literal[
    "cubic_spline", "wendland_c2", "wendland_c4", "wendland_c6", "top_hat", "linear", "quadratic", "gaussian"
]

_Result = TypeVar("_Result")

_OF_BUILT_TREE = ("_box", "_context", "_core", "_has_ids", "_kind", "_stream", "_turn", "_unit")


class Tree(TakesTurns):
    """The points of all ranks, arranged for searching. Build it once and query it many times.

    Building and querying are collective, and release the GIL. Results equal brute force, bit for bit, on any ranks,
    threads and device. They come in the order of the queries, as arrays of their kind. A point's index is its row in
    the input, counted through the ranks in order.

    Args:
        points: This rank's (N, D) coordinates, with D from 1 to 8. The tree copies what it needs. Arithmetic is in
            float32 for float32 and narrower types, and otherwise in float64. If they carry a unit, other lengths are
            converted to it or, if plain, taken to be in it. Results are plain arrays in that unit.
        box: None for open space, one period for all axes, or one for each with 0 or None where it is open.
        ids: Distinct, non-negative integers that stand in for indices in ties and results.
        comm: An mpi4py communicator, or one of `ThreadRanks`. By default, this process alone.
        device: Where to compute. "auto" follows arrays that are on a GPU, and takes large host arrays to one.
        context: In place of `comm` and `device`, for further settings.
        axis_name: Under JAX's shard_map, makes one tree of the shards along this axis of the mesh, or these axes.

    A tree can be copied and, on one rank, pickled.

    A tree of JAX arrays can be made and queried under JAX's transformations, and is a pytree. The distances and
    densities of a tree of tensors take part in PyTorch's autograd.

    Example:
        >>> tree = kith.Tree(points, box=10)
        >>> tree.fof(2.0)
        array([0, 0, 0, 0])
        >>> tree.radius_counts(2.0)
        array([3, 3, 2, 2])
    """

    @collective
    def __init__(
        self,
        points: Array,
        box: Box = None,
        ids: Array | None = None,
        comm: Comm | None = None,
        *,
        device: Device = "auto",
        context: Context | None = None,
        axis_name: AxisName = None,
    ) -> None:
        if axis_name is not None or needs_jax((points, ids)):
            self._twin = traced_twin(points, box, ids, comm, device, context, axis_name, None, is_kept=True)
            return
        context = context_for(comm, device, context)
        self._build(context, points, box, ids, None, context._turn.hand_over)
        if is_jax(points) and (context._turn.core.ranks == 1 or not isinstance(comm, ThreadRank | None)):
            from ._jax.tree import JaxTwin

            self._twin = JaxTwin.beside(
                points, self._box, ids, self.dtype, comm if context._turn.core.ranks > 1 else None
            )
        else:
            self._twin = self._twin_for_torch(points)

    @classmethod
    def _of_twin(cls, twin: Twin) -> "Tree":
        tree = cls.__new__(cls)
        tree._twin = twin
        return tree

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """A tree that a compiled function has made is only a twin, which may know of the built one."""
            if self._twin is None or name not in _OF_BUILT_TREE:
                raise _mix_ups.missing_method(name)
            vars(self).update(vars(self._twin.built()), _twin=self._twin)
            return vars(self)[name]

    @property
    def _jax_twin(self) -> "JaxTwin | None":
        jax_tree = sys.modules.get("kith._jax.tree")
        return self._twin if jax_tree and isinstance(self._twin, jax_tree.JaxTwin) else None

    def _twin_for_torch(self, points: Array) -> Twin | None:
        if not is_tensor(points):
            return None
        from ._torch.tree import TorchTwin

        return TorchTwin.beside(self, points, points.device, is_kept=True)

    @classmethod
    def _for_one_query(
        cls, context: Context, points: Array, box: Box, ids: Array | None, queries: Array | None = None
    ) -> "Tree":
        """The tree is float64 if its points are, or if `queries` are."""
        tree = cls.__new__(cls)
        tree._build(context, points, box, ids, queries, lambda: None)
        return tree

    def _build(
        self,
        context: Context,
        points: Array,
        box: Box,
        ids: Array | None,
        queries: Array | None,
        ready: Callable[[], None],
    ) -> None:
        """Calls `ready` once all arguments have been read."""
        self._context, self._turn, self._stream = context, context._turn, context._stream
        self._unit, self._has_ids = _units.unit_of(points), ids is not None
        with self._turn.of("Tree"):
            # The queries count as float64 if they are on any rank that has some or, if none has, on any rank at all.
            has_some = tuple(getattr(queries, "shape", (0,)))[:1] != (0,)
            width = 2 * has_some + _inputs.holds_float64(queries)
            _, (widest,) = self._turn.agree({"the unit of the points": _units.fingerprint(points)}, maxima=[width])
            precision = "float64" if widest % 2 == 1 else None
            given = _inputs.points(_units.strip(points, "points"), "points", self._stream, precision)
            own_ids = None if ids is None else _inputs.field(ids, "ids", self._stream, "integers").exported
            self._box = _inputs.box(box, self._unit)
            self._kind = given.kind
            self._core = _core.Tree(context._core, ready, points=given.exported, box=self._box, ids=own_ids)

    @collective
    def update(self, points: Array) -> None:
        """Takes new positions of the same particles: on each rank as many as before, in the same order.

        Queries then give what they would on a new tree, as arrays of the kind of `points`. The box, the ids, the
        precision and the unit stay; points in another unit are converted. Kith keeps its decomposition and its order of
        the points while they are good, and renews them when they are not. After an error, the old points remain.

        Rows in tree order, and those of a catalogue, may be divided among the ranks in another way than a new tree's.
        """
        if self._is_traced and (twin := self._jax_twin):
            self._twin = twin.updated(points)
            return
        plain = _units.convert(points, "points", self._unit, "the tree's points")
        given = _inputs.points(plain, "points", self._stream, self.dtype)
        self._turn.meet()
        self._core, self._kind = self._core.updated(given.exported, self._turn.hand_over), given.kind
        twin = self._jax_twin
        self._twin = twin.beside_update(points) if twin and is_jax(points) else self._twin_for_torch(points)

    @collective
    def to_owners(self, *arrays: Array) -> tuple[Array, ...]:
        """Sends each row of the arrays, which have one for each point that this rank gave, to the point's owner.

        Gives a tuple of arrays with `owned_size` rows, in order of index or id. Each keeps its dtype, which may be any
        of a fixed size, its shape after the first axis, its unit and its kind.
        """
        move = Move(arrays, self._stream, self._turn)
        return self._run("to_owners", move, move.results)

    @collective
    def to_callers(self, *arrays: Array) -> tuple[Array, ...]:
        """The reverse of `to_owners`: from a row for each owned point, to one for each point that this rank gave."""
        move = Move(arrays, self._stream, self._turn)
        return self._run("to_callers", move, move.results)

    @property
    def size(self) -> int:
        """The number of points on all ranks."""
        return self._facts.size

    @property
    def owned_size(self) -> int:
        """The number of points that Kith's decomposition assigns to this rank. `update` may change it."""
        return self._core.owned_size

    @property
    def dimensions(self) -> int:
        """The number of coordinates that a point has."""
        return self._facts.dimensions

    @property
    def dtype(self) -> str:
        """The precision of all arithmetic, "float32" or "float64"."""
        return self._facts.dtype

    @property
    def device(self) -> str:
        """Where the tree is, "cpu" or "gpu"."""
        return "gpu" if self._core.on_gpu else "cpu"

    @property
    def transport(self) -> str:
        """What carries data between ranks: "nccl", "mpi", "threads" or "single"."""
        return self._core.transport

    @property
    def _facts(self) -> _core.Tree | Twin:
        return self._twin if self._twin and self._is_traced else self._core

    def __repr__(self) -> str:
        if self._is_traced:
            return f"<traced kith.Tree of {self.dtype} points>"
        return f"<kith.Tree of {self.size} {self.dtype} points in {self.dimensions}-D on the {self.device}>"

    def __copy__(self) -> "Tree":
        """What has been built never changes, since `update` replaces it, so copies share it."""
        copy = type(self).__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: object) -> "Tree":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the points and ids, from which the tree is built again."""
        if self._is_traced and self._jax_twin:
            return Tree._of_twin, (self._twin,)
        if self._turn.core.ranks > 1:
            raise TypeError("a tree on several ranks cannot be pickled; save each rank's points instead")
        with self._turn.of("pickle"):
            given = Arguments({"ids": self._has_ids}, self._kind, self.dtype, self._stream, self._unit, self._turn)
            arrays = self._run("contents", given, dict)
        ids = self._kind.small_column(arrays["ids"]) if self._has_ids else None
        return _unpickled, (self._kind.table(arrays["points"]), self._box, ids, self._unit, self.device)

    @collective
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

        Returns:
            Two (M, k) arrays, with the attributes and the queries' indices beside them.

        Example:
            >>> masses = np.array([10.0, 20, 30, 40])
            >>> kith.Tree(points).knn(2, queries=[[7, 0, 0]], attributes=[masses]).attributes
            (array([[40., 30.]]),)
        """
        return self._query("knn", locals(), _shapes.neighbours)

    @collective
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

        Args:
            callback: Is called with each batch, whose `query_indices` say which queries its rows belong to.
        """
        options = {**locals(), "tree_order": True}
        options["callback"] = lambda given, arrays: callback(_shapes.neighbours(given, arrays))
        self._query("knn_batches", options, lambda given, arrays: None)

    @collective
    def fof(self, link_length: float) -> Array:
        """Each point's friends-of-friends label: the smallest index in its group.

        Args:
            link_length: Points link at this distance or less. It is in their unit, and not in mean spacings.

        Returns:
            (N,) integers. `catalogue` gives the groups' sizes and other properties.
        """
        return self._query("fof", locals(), self._labels)

    @collective
    def dbscan(self, eps: float, min_samples: int = 5, *, return_core: bool = False) -> Array:
        """Each point's DBSCAN label: the smallest index in its cluster, or -1 for noise.

        A core point has at least `min_samples` points, itself among them, at a distance of `eps` or less. Core points
        link as in `fof`. Any other point joins its nearest core point within `eps`, and of two the first.

        Returns:
            (N,) integers or, with `return_core`, the pair `labels, is_core`.

        Example:
            >>> kith.Tree(points).dbscan(2.0, min_samples=3)
            array([ 0,  0,  0, -1])
        """
        return self._query("dbscan", locals(), self._clusters)

    @collective
    def spanning_tree(self, min_samples: int = 1) -> SpanningTree:
        """The N - 1 edges of the minimum spanning tree, as `i, j, length`, ascending by (length, i, j) with i < j.

        With `min_samples` above 1, a length is the mutual reachability of the two points: the largest of their distance
        and of each one's distance to its `min_samples`-th nearest point, counting itself. Each rank gets a consecutive
        block with as many edges as it gave points, but the last rank that gave any gets one fewer.

        Returns:
            Three arrays with an entry for each edge.

        Example:
            >>> kith.Tree(points).spanning_tree()
            SpanningTree(i=array([0, 1, 2]), j=array([1, 2, 3]), length=array([1., 2., 5.]))
        """
        return self._query("spanning_tree", locals(), self._edges)

    @collective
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
        member_indices: bool = False,
        subhaloes: bool = False,
        gravitational_constant: float = 0,
        scale_factor: float = 1,
        hubble_rate: float = 0,
        velocity_factor: float = 1,
        softening: float | Sequence[float] | None = None,
        softenings: Array | None = None,
        internal_energies: Array | None = None,
        candidates: Array | None = None,
        density_neighbours: int = 64,
        link_neighbours: int = 20,
        spin: bool = False,
        shape: bool = False,
        vmax: bool = False,
        concentration: bool = False,
        profile_radii: Sequence[float] = (),
        apertures: Sequence[float] = (),
        min_samples: int = 1,
        capacity: int | Mapping[str, int] | None = None,
    ) -> Catalogue:
        """Friends-of-friends groups of at least `min_members`, and their properties, in the units of the input.

        Args:
            link_length: Points link at this distance or less.
            min_members: Smaller groups are left out.
            masses: (N,), for the tree's points. By default, 1.
            velocities: (N, D), for mean velocities and dispersions.
            ids: (N,) integers that order the groups and fill the member list. By default, indices or the tree's ids.
            types: (N,) integers below `type_count`, for sizes and masses by type.
            potentials: (N,). The lowest is the centre of overdensity spheres. By default, the densest point is.
            values: Anything else to average over each group, with a row for each point.
            type_count: The number of columns in the results by type; at most 16.
            attached: Particles that join the group of their nearest point, but link nothing.
            attach_rule: "gadget" reaches 8 link lengths and counts them toward `min_members`; "swift" reaches less than
                one and does not.
            overdensities: Mean densities, as mass over volume, for which to find a sphere round each group.
            background: Particles that count in those spheres and in nothing else.
            observer: A position from which to measure radial velocities.
            densest: Finds each group's densest point, at the cost of a neighbour search.
            members: Gives the results that have a row for each particle.
            member_indices: Also gives each member's index in the input.
            subhaloes: Finds bound subhaloes. Needs velocities, `gravitational_constant`, and a softening.
            gravitational_constant: In the units of the positions, masses and peculiar velocities.
            scale_factor: Turns positions and softenings, which are comoving, into physical lengths.
            hubble_rate: H(a), as a peculiar velocity over a physical length.
            velocity_factor: Turns the given velocities into peculiar ones: sqrt(a) for Gadget's.
            softening: Plummer-equivalent: one length, or one for each type.
            softenings: One for each of the tree's points, in place of `softening`.
            internal_energies: Of the tree's points, per unit mass, as a peculiar velocity squared. By default, 0.
            candidates: Labels, in place of SUBFIND's own candidates. The members of a group that have the same label in
                a column are one candidate, and a negative label means none. Put the innermost candidates first.
            density_neighbours: How many neighbours give a particle's density.
            link_neighbours: How many are searched for denser ones. Also the smallest subhalo.
            spin: Gives spins and, with overdensities and `gravitational_constant`, spin parameters.
            shape: Gives axis ratios and axes.
            vmax: Gives the greatest circular velocity and its radius. Needs `gravitational_constant`.
            concentration: Gives an NFW concentration for each overdensity.
            profile_radii: Ascending multiples of the first overdensity radius, inside which to give the mass.
            apertures: Ascending physical radii, inside which to give the mass of the members.
            min_samples: Above 1, the groups are the clusters of `dbscan`, with `link_length` as eps.
            capacity: For JAX: the number of groups to pad the result to, or those of "groups", "subhaloes" and
                "members" by name. More than that is an error.

        Returns:
            This rank's block of the groups, the largest first. `haloes` does all this for a snapshot, and takes the
            link length and the constants from its header.

        Example:
            >>> groups = kith.Tree(points).catalogue(2.0, min_members=2, masses=[1.0, 1, 2, 1])
            >>> groups.sizes, groups.masses, groups.members(0)
            (array([3]), array([4.]), array([0, 1, 2]))
        """
        return self._query("catalogue", locals(), _shapes.catalogue)

    @collective
    def radius_counts(
        self,
        radius: float | Array,
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
    ) -> Array:
        """How many points lie within a radius of each query.

        Args:
            radius: One number, or one for each query. A point at exactly this distance counts.
            queries: (M, D) positions, anywhere. By default, this rank's points.
            exclude_self: Leaves out the point with the query's own index or id.
            query_ids: Those indices or ids, for separate queries.

        Returns:
            (M,) integers.
        """
        return self._query("radius_counts", locals(), lambda given, arrays: given.kind.column(arrays["counts"]))

    @collective
    def radius_search(
        self,
        radius: float | Array,
        queries: Array | None = None,
        exclude_self: bool = False,
        *,
        query_ids: Array | None = None,
        sort: bool = True,
        distances: bool = True,
        index_dtype: Any = "int64",
        capacity: int | None = None,
    ) -> NeighbourLists:
        """The points that `radius_counts` counts, as `offsets, distances, indices`.

        It takes the arguments of that call, and these:

        Args:
            sort: Sorts each list by (distance, index). Otherwise its order may differ between devices and ranks.
            distances: If false, they are None.
            index_dtype: int64 or int32.
            capacity: For JAX: the length to pad the distances and indices to. More neighbours than that are an error.

        Returns:
            The lists of all queries, end to end.

        Example:
            >>> offsets, distances, indices = kith.Tree(points).radius_search(2.0)
            >>> indices[offsets[1] : offsets[2]]  # the neighbours of point 1
            array([1, 0, 2])
        """
        return self._query("radius_search", locals(), _shapes.neighbour_lists)

    @collective
    def density(
        self,
        k: int = 32,
        queries: Array | None = None,
        *,
        kernel: Kernel = "cubic_spline",
        masses: Array | None = None,
        field: Array | None = None,
        weighted: bool = False,
        smoothing_lengths: float | Array | None = None,
        mode: Literal["gather", "scatter"] = "gather",
        exclude_self: bool = False,
        gaussian_cutoff: float = 3,
    ) -> Densities:
        """SPH smoothing lengths and densities at each query, and kernel-weighted means of a per-point `field`.

        Args:
            k: The smoothing length h, at which the kernel ends, is the distance to the k-th nearest of the tree's
                points, counting the point itself.
            queries: (M, D) positions, anywhere. By default, this rank's points.
            kernel: "cubic_spline", "wendland_c2", "wendland_c4", "wendland_c6", "top_hat", "linear", "quadratic" or
                "gaussian". Each is normalised within h.
            masses: By default, 1. Without a field they may have several columns, which give a density each.
            field: Values of any shape for each point.
            weighted: Chooses h so that the volume within it, times the sum of the kernel, is k, as SPH codes do.
            smoothing_lengths: In place of k: one number, or one for each query or, to scatter, for each point.
            mode: "gather" uses the query's h, and "scatter" that of each of the tree's points.
            exclude_self: Leaves a point out of its own sums. It still counts toward k.
            gaussian_cutoff: h over the Gaussian's standard deviation.

        Returns:
            Arrays with a row for each query.
        """
        return self._query("density", locals(), _shapes.densities)

    @collective
    def density_gradient(
        self,
        k: int = 32,
        queries: Array | None = None,
        *,
        kernel: Kernel = "cubic_spline",
        masses: Array | None = None,
        field: Array | None = None,
        weighted: bool = False,
        smoothing_lengths: float | Array | None = None,
        mode: Literal["gather", "scatter"] = "gather",
        exclude_self: bool = False,
        gaussian_cutoff: float = 3,
        d_densities: Array | None = None,
        d_means: Array | None = None,
        d_smoothing_lengths: Array | None = None,
        found_lengths: Array | None = None,
    ) -> DensityGradients:
        """Carries the derivatives of any function L of the results of `density` back to that call's inputs.

        It takes the arguments of that call, and these:

        Args:
            d_densities: The derivatives of L in the densities, and shaped like them. By default, zero.
            d_means: Its derivatives in the means. By default, zero.
            d_smoothing_lengths: Its derivatives in the smoothing lengths. By default, zero.
            found_lengths: The smoothing lengths that the call gave, which spares searching for them again.

        Returns:
            The derivatives of L in the points, the masses and the other inputs.
        """
        return self._query("density_gradient", locals(), _shapes.density_gradients)

    @collective
    def sum(
        self,
        source: str,
        terms: int = 1,
        *,
        k: int | None = None,
        radius: float | Array | None = None,
        mode: Literal["gather", "scatter", "symmetric"] = "gather",
        queries: Array | None = None,
        exclude_self: bool = False,
        attributes: Mapping[str, Array] | None = None,
        query_attributes: Mapping[str, Array] | None = None,
        constants: Mapping[str, float] | None = None,
    ) -> Sums:
        """Your own sum over each query's neighbours, for a tree on the GPU. It is compiled at first use, and cached.

        Args:
            source: CUDA statements that set some of `term[0]` to `term[terms - 1]` for one pair. They can read the
                query `i` and the neighbour `j`, each with its `radius` and its attributes by name; `dx[axis]`, which
                points from i to the nearest image of j; the distance `r` and its square `r2`; `dimensions`; and the
                constants. All are of the type `Real`, which is the tree's precision.
            terms: How many sums each query has.
            k: Gathers exactly the points that `knn` finds. In the other modes, a radius is the distance to the k-th.
            radius: In place of k: one number, or one for each query or, unless it gathers, for each point.
            mode: A pair counts within the query's radius, within the point's, or within either.
            queries: (M, D) positions, anywhere. By default, this rank's points.
            exclude_self: Leaves a point out of its own sum, and out of its k.
            attributes: Arrays of the tree's points, by name. One with several columns is indexed: `j.velocity[0]`.
            query_attributes: Those of separate queries.
            constants: Numbers by name. Changing their values compiles nothing.

        Returns:
            The sums, and the radii within which they were taken.
        """
        named = [{} if each is None else each for each in (attributes, query_attributes, constants)]
        source = _sum_source.complete(source, named[0], named[0 if queries is None else 1], named[2])
        options = {"source": source, "terms": terms, "mode": mode, "queries": queries, "exclude_self": exclude_self}
        options |= {name: value for name, value in (("k", k), ("radius", radius)) if value is not None}
        options |= zip(("attributes", "query_attributes", "constants"), (list(each.values()) for each in named))
        return self._query("sum", options, _shapes.sums)

    @collective
    def grid(
        self,
        cells: int | Sequence[int],
        project: Literal["x", "y", "z"] | None = None,
        *,
        low: float | Sequence[float] | Array | None = None,
        high: float | Sequence[float] | Array | None = None,
        k: int = 32,
        weighted: bool = False,
        smoothing_lengths: float | Array | None = None,
        kernel: Kernel = "cubic_spline",
        gaussian_cutoff: float = 3,
        masses: Array | None = None,
        field: Array | None = None,
    ) -> Grid:
        """Spreads each point's mass over the cells that its kernel covers, and conserves it to rounding.

        Args:
            cells: One count for all axes, or one for each that is not projected.
            project: The axis to look along, for mass over area. x, y and z are the points' first, second and third.
            low: The lower corner of the region, which may lie across a periodic face. By default, and on an axis that
                runs from -inf to inf, the region is the box or, in open space, holds all kernels.
            high: Its upper corner.
            k: Gives each point its smoothing length. This and the rest are as in `density`.

        Returns:
            This rank's planes of the grid.

        Example:
            >>> image = kith.Tree(points, box=10).grid(8, project="z", smoothing_lengths=2.0)
            >>> image.densities.shape, round(image.mass, 6)
            ((8, 8), 4.0)
        """
        return self._query("grid", {**locals(), "project": "none" if project is None else project}, _shapes.grid)

    @collective
    def pairs(
        self,
        edges: Sequence[float] | Array,
        others: Array | None = None,
        *,
        weights: Array | None = None,
        other_weights: Array | None = None,
        pi_edges: Sequence[float] | Array | None = None,
        mu_edges: Sequence[float] | Array | None = None,
        line_of_sight: str = "z",
        include_zero: bool = False,
    ) -> PairCounts:
        """Pairs by distance: within the tree, or of a point in it and one of `others`.

        Bin i holds the pairs with edges[i] < distance <= edges[i + 1]. A pair weighs the product of its weights.

        Args:
            edges: The ascending edges of the bins.
            others: A second set of positions. Each pair then has one of the tree's points and one of these.
            weights: One for each of the tree's points. By default, 1.
            other_weights: One for each of `others`. By default, 1.
            pi_edges: Second bins, of the separation along the line of sight. `edges` are then those of r_p, the
                separation across it. pi and mu have no sign, and their first bin includes its lower edge.
            mu_edges: Or second bins of the cosine of the angle to the line of sight, between 0 and 1.
            line_of_sight: "x", "y", "z", or "midpoint" for the direction from the origin to the middle of each pair.
            include_zero: The first bin includes its lower edge, which must be 0. Its upper one may be 0 too.

        Returns:
            The counts of all ranks and, in a periodic box, the correlation function.

        Example:
            >>> kith.Tree(points).pairs([0, 2, 4, 8]).counts
            array([2, 1, 3])
        """
        return self._query("pairs", locals(), _shapes.pair_counts)

    def _query(self, name: str, parameters: dict[str, Any], shape: Callable[[Arguments, Arrays], _Result]) -> _Result:
        """Runs a query. `parameters` are all those of the calling method, which are named as the options are in C++."""
        if self._twin and (self._is_traced or self._twin.takes(name, parameters)):
            return self._twin.query(name, parameters, shape)
        if parameters.get("capacity") is not None:
            raise TypeError("capacity is for trees of JAX arrays; other results take the room that they need")
        given = Arguments(parameters, self._kind, self.dtype, self._stream, self._unit, self._turn)
        return self._run(name, given, lambda arrays: shape(given, arrays))

    def _run(self, name: str, given: "Arguments | Move | Replay", shape: Callable[[Arrays], _Result]) -> _Result:
        """The result is shaped before the C++ call ends, so that its last collective can carry a failure in that."""

        def finish(arrays: Arrays) -> _Result:
            self._turn.hand_over()
            return shape(arrays)

        return self._core.query(name, given, finish)

    def _indices(self, given: Arguments, array: _core.Array) -> Array:
        fits_int32 = not self._is_traced and not self._has_ids and self.size < 2**31
        return given.kind.column(array, fits_int32)

    def _labels(self, given: Arguments, arrays: Arrays) -> Array:
        return self._indices(given, arrays["labels"])

    def _clusters(self, given: Arguments, arrays: Arrays) -> Array:
        labels = self._labels(given, arrays)
        return (labels, given.kind.column(arrays["core"]) != 0) if "core" in arrays else labels

    def _edges(self, given: Arguments, arrays: Arrays) -> SpanningTree:
        i, j = (self._indices(given, arrays[end]) for end in "ij")
        return SpanningTree(i, j, given.kind.column(arrays["length"]))


def _unpickled(points: Array, box: Box, ids: Array | None, unit: _units.Unit | None, device: Device) -> Tree:
    """Pickles call this by its name, which must therefore stay."""
    try:
        context_for(None, device, None)
    except RuntimeError:  # This machine has no GPU.
        device = "cpu"
    tree = Tree(points, box, ids, device=device)
    tree._unit = unit
    return tree


def traced_twin(
    points: Array,
    box: Box,
    ids: Array | None,
    comm: Comm | None,
    device: Device,
    context: Context | None,
    axis_name: AxisName,
    queries: Array | None,
    is_kept: bool,
) -> "JaxTwin":
    if device != "auto" or context is not None:
        raise TypeError("a call that JAX traces runs where JAX puts it, and takes no device or context")
    from ._jax.ranks import Ranks
    from ._jax.tree import JaxTwin

    return JaxTwin.of(points, box, ids, Ranks.of(axis_name, comm), queries, is_kept)
