"""The catalogue of a snapshot, as its files hold it."""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._context import Context
from ._kinds import NUMPY, Array
from ._read import Path, encoded, log
from ._results import Catalogue, Subhaloes
from ._turns import TakesTurns, collective


class _Column(NamedTuple):
    name: str
    values: _core.Array
    scalar: bool
    member: str
    sphere: str
    units: str
    description: str


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Haloes(Catalogue, TakesTurns):
    """A `Catalogue` of NumPy arrays that also knows its snapshot, and has its columns under their names in a file.

    `cat["GroupMass"]` is `cat.masses`. Velocities are peculiar, though `cat["GroupVel"]` has Gadget's factor of a.
    `positions` is always set, and `labels` never. `group_indices` go through the linking and attached types, ascending.
    """

    columns: dict[str, Array]
    """The datasets of /Group and /Subhalo, by name."""
    units: dict[str, str]
    """The unit of each column, by its name."""
    descriptions: dict[str, str]
    """What each column holds, by its name."""
    overdensities: tuple[str, ...]
    """The names of the columns of `overdensity_masses` and the like, such as "Crit200"."""
    box: tuple[float, ...] | None
    """The period of each axis, or None in open space."""
    header: dict[str, Any]
    """The snapshot's time, scale_factor, redshift, cosmology and units."""
    parameters: dict[str, Any]
    """The settings, as a file's /Parameters has them."""
    _contents: _core.CatalogueContents | None = None
    _context: Context | None = None

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"the catalogue has no column {name!r}, only {', '.join(self.columns)}")
        return self.columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __repr__(self) -> str:
        subhaloes = f" and {self.subhaloes.total} subhaloes" if self.subhaloes else ""
        return f"<kith.Haloes: {self.total_groups} groups{subhaloes} at redshift {self.header['redshift']:.3g}>"

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the arrays, and cannot be written."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @collective
    def write(self, path: Path, *, members: bool = True, sorted_snapshot: bool = False, shards: bool = False) -> str:
        """Writes what `kith fof -o path` does, and gives the name of the file with the groups. Collective.

        Args:
            path: An HDF5 file, a .csv, .tsv or .txt table, or a folder if it is one or ends in "/".
            members: Writes the member list and each particle's group.
            sorted_snapshot: Also writes the snapshot's file anew, in the order of the catalogue.
            shards: Each rank writes its own piece.
        """
        if self._contents is None or self._context is None:
            raise ValueError("a copy of a catalogue cannot be written; write the one that Kith gave")
        options = {"members": bool(members), "sorted_snapshot": bool(sorted_snapshot), "shards": bool(shards)}
        with self._turn.of("write"):
            self._turn.meet(f" with {options}")
            written, notices = self._contents.write(self._context._core, encoded(path), **options)
        log(notices)
        return os.fsdecode(written)

    @classmethod
    def _of(cls, contents: _core.CatalogueContents, context: Context) -> "Haloes":
        """Collective, in the turn of `context`."""
        stored = contents.describe(context._core)
        (first_group, groups), (first_subhalo, subhaloes), (first_member, members) = stored["blocks"]
        of_groups, of_subhaloes = ([_Column(*each) for each in stored[table]] for table in ("groups", "subhaloes"))
        every = of_groups + of_subhaloes
        columns = {each.name: (NUMPY.column if each.scalar else NUMPY.table)(each.values) for each in every}
        listed = [name for name in stored["parameters"].get("overdensities", "").split(",") if name]
        spheres = tuple(dict.fromkeys(listed + [each.sphere for each in of_groups if each.sphere]))
        lists = {name: NUMPY.column(array) for name, array in stored["lists"].items()}

        arrays = _by_member(Catalogue, of_groups, columns, spheres) | lists
        if arrays["velocities"] is not None:
            arrays["velocities"] = arrays["velocities"] / stored["header"]["scale_factor"]
        arrays |= {"total_groups": groups, "total_members": members}
        arrays |= {"first_group": first_group, "first_member": first_member}
        if of_subhaloes:
            block = {"total": subhaloes, "first": first_subhalo}
            block |= {"first_member": first_member, "member_ids": arrays["member_ids"]}
            arrays["subhaloes"] = Subhaloes(**_by_member(Subhaloes, of_subhaloes, columns, spheres) | block)
        catalogue = cls(
            **arrays,
            columns=columns,
            units={each.name: each.units for each in every},
            descriptions={each.name: each.description for each in every},
            overdensities=spheres,
            box=tuple(stored["box"]) if any(stored["box"]) else None,
            header={name: value for name, value in stored["header"].items() if name != "velocity_exponent"},
            parameters=stored["parameters"],
            _contents=contents,
            _context=context,
        )
        object.__setattr__(catalogue, "_turn", context._turn)
        return catalogue


def _by_member(
    kind: type[Catalogue | Subhaloes], table: list[_Column], columns: dict[str, Array], spheres: tuple[str, ...]
) -> dict[str, Any]:
    """The arrays of `kind` in their own shapes, and None for those that the table lacks."""
    arrays: dict[str, Any] = {each.name: None for each in dataclasses.fields(kind)}
    for member in {each.member for each in table} & arrays.keys():
        parts = {each.sphere: columns[each.name] for each in table if each.member == member}
        if "" in parts:
            arrays[member] = parts[""]
        elif parts.keys() >= set(spheres):
            arrays[member] = np.stack([parts[sphere] for sphere in spheres], axis=1)
    for member, model in (("axes", "positions"), ("aperture_masses_by_type", "sizes_by_type")):
        if arrays[member] is not None:
            (rows, values), width = arrays[member].shape, arrays[model].shape[1]
            arrays[member] = arrays[member].reshape(rows, values // width, width)
    return arrays
