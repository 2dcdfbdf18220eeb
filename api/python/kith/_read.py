"""Reading snapshots."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, _inputs
from ._context import context_for
from ._kinds import NUMPY, Array
from ._turns import Comm, collective


@dataclass(frozen=True, eq=False)
class Snapshot:
    """This rank's consecutive share of a file's particles, as NumPy arrays in the file's units.

    An array is None if it was not asked for, or if one of the chosen types lacks it.
    """

    positions: Array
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
    velocities: Array | None = None
    """As stored. Peculiar velocities are these times scale_factor ** velocity_exponent."""
    ids: Array | None = None
    types: Array | None = None
    potentials: Array | None = None


@collective
def read(
    path: str | bytes | os.PathLike[str],
    types: int | Sequence[int] | None = None,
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
        types: Gadget's numbers: 0 is gas, and 1 dark matter or bare points. By default, all.
        fields: What else to read: masses, velocities, ids, types, potentials, or any in `header["fields"]`.
        comm: An mpi4py communicator, or one of `ThreadRanks`. By default, this process alone.
        dtype: Of the positions, float32 or float64. By default, the narrower if that loses nothing.
        columns: The columns of a table that hold the coordinates, or the axes of a snapshot: names, or numbers from 1.
    """
    context = context_for(comm, "auto", None)
    with context._turn.of("read"):
        context._turn.meet()
        if b"\0" in os.fsencode(path):
            raise ValueError("the path holds a null character")
        chosen: Any = [] if types is None else [types] if _inputs.is_scalar(types) else types
        precision = "auto" if dtype is None else _inputs.dtype_name(dtype)
        file = _core.read(
            context._core,
            os.fsencode(path),
            types=[_inputs.integer(number, "a particle type") for number in chosen],
            fields=[fields] if isinstance(fields, str) else [str(name) for name in fields],
            precision=_inputs.choice(precision, ("auto", "float32", "float64"), "dtype"),
            columns=[str(column) for column in columns],
        )
    for notice in file["notices"]:
        logging.getLogger("kith").warning("%s", notice)
    return Snapshot(
        box=tuple(file["box"]) if any(file["box"]) else None,
        total=file["total"],
        first=file["first"],
        header=file["header"],
        extras={name: _shaped(name, array) for name, array in file["extras"].items()},
        **{name: _shaped(name, array) for name, array in file["arrays"].items()},
    )


def _shaped(name: str, array: _core.Array) -> Array:
    return NUMPY.table(array) if name == "positions" or array.columns > 1 else NUMPY.column(array)
