"""Reading snapshots."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from . import _core, _inputs
from ._context import context_for
from ._kinds import NUMPY, Array
from ._turns import Comm, collective

Path: TypeAlias = str | bytes | os.PathLike[str]

Types: TypeAlias = int | str | Sequence[int | str] | None
"""Particle types, by Gadget's numbers or as "gas", "dm", "stars", "bh" or "neutrinos"."""


class Source(NamedTuple):
    """Where a `Snapshot` came from, so that `haloes` can read what it lacks."""

    path: bytes
    types: list[int]
    columns: list[str]
    box: tuple[float, ...] | None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """This rank's consecutive share of a file's particles, as NumPy arrays in the file's units.

    An array is None if it was not asked for, or if one of the chosen types lacks it.
    """

    positions: Array
    """(N, D)"""
    box: tuple[float, ...] | None
    """As `Tree` takes it: the period of each axis, or None where the file gives none."""
    total: int
    """The number of particles on all ranks."""
    first: int
    """The index of this rank's first particle."""
    header: dict[str, Any]
    """format, code, counts (by type), fields, time, scale_factor, redshift, velocity_exponent, cosmology and units."""
    extras: dict[str, Array]
    """The fields that were asked for by the file's own names."""
    masses: Array | None = None
    """(N,)"""
    velocities: Array | None = None
    """As stored. Peculiar velocities are these times scale_factor ** velocity_exponent."""
    ids: Array | None = None
    """(N,) integers."""
    types: Array | None = None
    """(N,): Gadget's number for the type of each particle."""
    potentials: Array | None = None
    """(N,), as stored."""
    _source: Source | None = field(default=None, repr=False)


@collective
def read(
    path: Path,
    types: Types = None,
    fields: Sequence[str] = ("masses", "velocities", "ids", "types"),
    comm: Comm | None = None,
    *,
    dtype: Any = None,
    columns: Sequence[str | int] = (),
) -> Snapshot:
    """Reads particles from any file that the kith command reads. Collective: each rank reads an equal share.

    What the command would note of the file, its units and its box goes to the logger "kith" as warnings.

    Args:
        path: A file, any piece of a snapshot, the pieces' stem or folder, or FILE:/dataset.
        types: Numbers or names: "gas" (0), "dm" (1, as are bare points), "stars" (4) or "bh" (5). By default, all.
        fields: What else to read: masses, velocities, ids, types, potentials, or any in `header["fields"]`.
        comm: An mpi4py communicator, or one of `ThreadRanks`. By default, this process alone.
        dtype: Of the positions, float32 or float64. By default, the narrower if that loses nothing.
        columns: The columns of a table that hold the coordinates, or the axes of a snapshot: names, or numbers from 1.

    Returns:
        This rank's share of the particles, with the file's box and header.
    """
    context = context_for(comm, "auto", None)
    with context._turn.of("read"):
        context._turn.meet()
        name = encoded(path)
        chosen, axes = type_list(types), [str(column) for column in columns]
        file = _core.read(
            context._core,
            name,
            types=chosen,
            fields=[os.fsencode(str(each)) for each in ([fields] if isinstance(fields, str) else fields)],
            precision=precision_choice(dtype),
            columns=axes,
        )
    log(file["notices"])
    box = tuple(file["box"]) if any(file["box"]) else None
    return Snapshot(
        box=box,
        total=file["total"],
        first=file["first"],
        header=file["header"],
        extras={name: _shaped(name, array) for name, array in file["extras"].items()},
        _source=Source(name if os.path.isabs(name) else os.path.join(os.getcwdb(), name), chosen, axes, box),
        **{name: _shaped(name, array) for name, array in file["arrays"].items()},
    )


def encoded(path: Path) -> bytes:
    if b"\0" in os.fsencode(path):
        raise ValueError("the path holds a null character")
    return os.fsencode(path)


def type_list(types: Types) -> list[int]:
    """Ascending and distinct."""

    def number(given: Any) -> int:
        return _core.particle_type(str(given)) if isinstance(given, str) else _inputs.integer(given, "a particle type")

    listed: Any = types.split(",") if isinstance(types, str) else types
    return sorted(set(map(number, [] if listed is None else [listed] if _inputs.is_scalar(listed) else listed)))


def precision_choice(dtype: Any) -> int:
    precision = "auto" if dtype is None else _inputs.dtype_name(dtype)
    return _inputs.choice(precision, ("auto", "float32", "float64"), "dtype")


def log(notices: Sequence[str]) -> None:
    for notice in notices:
        logging.getLogger("kith").warning("%s", notice)


def _shaped(name: str, array: _core.Array) -> Array:
    return NUMPY.table(array) if name == "positions" or array.columns > 1 else NUMPY.column(array)
