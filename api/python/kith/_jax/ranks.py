"""Which devices search together: the shards along axes of a mesh, the processes of a communicator, or one alone."""

import logging
import math
import sys
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from .._kinds import Array
from .._tree import AxisName
from .._turns import Comm, CommState, ThreadRank


def _mesh() -> Any:
    return getattr(jax.sharding, "get_abstract_mesh", lambda: None)()  # The oldest JAX that Kith supports lacks it.


def _mapped_axes() -> tuple[Hashable, ...]:
    return tuple(getattr(_mesh(), "manual_axes", ()))


def is_mapped() -> bool:
    """Whether this is under a shard_map."""
    return bool(_mapped_axes())


def _size(axes: Iterable[Hashable]) -> int:
    return math.prod(_mesh().shape[axis] for axis in axes)


def varying_axes(array: Array) -> frozenset[Hashable]:
    """Those of the mesh along which shard_map knows that the array may differ."""
    if not (_mapped_axes() and hasattr(jax, "typeof")):
        return frozenset()
    kind = jax.typeof(array)
    return frozenset(kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else getattr(kind, "vma", ()))


def vary(array: Array, axes: frozenset[Hashable]) -> Array:
    """Marks an array as one that may differ along these axes. Its gradient is then summed along them."""
    missing = tuple(axis for axis in _mapped_axes() if axis in axes - varying_axes(array))
    if not missing:
        return array
    return jax.lax.pcast(array, missing, to="varying") if hasattr(jax.lax, "pcast") else jax.lax.pvary(array, missing)


class Ranks(NamedTuple):
    axes: tuple[Hashable, ...] | None = None
    state: CommState | None = None
    process: int = 0
    processes: int = 1

    @staticmethod
    def of(axis_name: AxisName, comm: Comm | None) -> "Ranks":
        axes = axis_name if axis_name is None or isinstance(axis_name, tuple) else (axis_name,)
        if comm is None:
            return Ranks(axes)
        if isinstance(comm, ThreadRank):
            raise TypeError("a traced call takes no ThreadRanks; use shard_map and axis_name, which make their own")
        state = CommState.of(comm)
        return Ranks(axes) if comm.size == 1 else Ranks(axes, state, comm.rank, comm.size)

    @property
    def comm(self) -> int:
        """A Fortran handle, or -1. Collective the first time."""
        return -1 if self.state is None else self.state.for_compiled_calls

    @property
    def shards(self) -> int:
        return _size(self.axes) if self.axes else 0

    @property
    def are_several(self) -> bool:
        return self.shards > 1 or self.processes > 1

    def rank(self) -> Array:
        return jax.lax.axis_index(self.axes) if self.axes else self.process

    def place(self) -> Array:
        """Which of the mesh's searches this shard is in, and its rank there."""
        others = tuple(axis for axis in _mapped_axes() if axis not in self.axes) if self.axes else ()
        return jnp.array([[jax.lax.axis_index(others) if others else 0, self.rank()]], jnp.int32)

    def check(self, query: str, points: Array, queries: Array | None) -> None:
        mapped = _mapped_axes()
        if unknown := [axis for axis in self.axes or () if axis not in mapped]:
            raise ValueError(f"axis_name names {unknown[0]!r}, but no shard_map round this call maps that axis")
        if self.processes > 1:
            self._check_processes(mapped)
        elif self.shards > 1 and _size(mapped) > jax.local_device_count():
            raise ValueError("the mesh holds devices of other processes; pass comm, with one device in each process")
        if self.are_several and mapped and _size(mapped) < _mesh().size:
            raise ValueError("a search over several shards needs a shard_map that maps all axes of its mesh")
        shares_points = queries is not None and varying_axes(queries) and not varying_axes(points)
        if mapped and self.axes is None and not self.are_several and not shares_points:
            logging.getLogger("kith").warning(
                "under shard_map, %s searches each shard alone; pass axis_name for one search over all shards, or "
                "axis_name=() if this is meant",
                query,
            )

    def _check_processes(self, mapped: tuple[Hashable, ...]) -> None:
        mpi = sys.modules["mpi4py.MPI"]
        if mpi.Query_thread() < mpi.THREAD_MULTIPLE:
            raise RuntimeError("XLA makes traced calls from its own threads, so comm needs MPI_THREAD_MULTIPLE")
        if self.axes and self.shards != self.processes:
            raise ValueError(f"axis_name has {self.shards} shards, but comm has {self.processes} ranks")
        if _size(mapped) > jax.process_count():
            raise ValueError("with comm, each process must hold one device of the mesh")
