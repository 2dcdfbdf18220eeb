"""Finding the haloes of a snapshot, as the command does."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core, _inputs
from ._context import Context, Device, context_for
from ._haloes import Haloes
from ._read import Path, Snapshot, Types, encoded, log, precision_choice, type_list
from ._tree import Box
from ._turns import Comm, collective

_COSMOLOGY = ("omega_matter", "omega_baryon", "omega_lambda", "hubble", "redshift")
_REALS = ("b", "link_length", "gravitational_constant", *_COSMOLOGY, "unit_length", "unit_mass", "unit_velocity")


@collective
def haloes(
    snapshot: Path | Snapshot,
    b: float | None = None,
    *,
    link_length: float | None = None,
    min_members: int = 20,
    types: Types = None,
    attach: Types = None,
    attach_rule: Literal["gadget", "swift"] | None = None,
    overdensities: str | Sequence[str] = (),
    observer: Sequence[float] | None = None,
    subhaloes: bool = False,
    softening: float | Sequence[float] | None = None,
    gravitational_constant: float | None = None,
    density_neighbours: int | None = None,
    link_neighbours: int | None = None,
    properties: str | Sequence[str] = (),
    profile_radii: Sequence[float] = (),
    apertures: Sequence[float] = (),
    members: bool = True,
    densest: bool = True,
    plot: Path | None = None,
    box: Box = None,
    dtype: Any = None,
    columns: Sequence[str | int] = (),
    mass: float | str | None = None,
    velocities: str | None = None,
    ids: str | None = None,
    potentials: str | None = None,
    omega_matter: float | None = None,
    omega_baryon: float | None = None,
    omega_lambda: float | None = None,
    hubble: float | None = None,
    redshift: float | None = None,
    unit_length: float | None = None,
    unit_mass: float | None = None,
    unit_velocity: float | None = None,
    units_per_h: bool | None = None,
    comm: Comm | None = None,
    device: Device = "auto",
    context: Context | None = None,
) -> Haloes:
    """The groups of a snapshot and, if asked, their subhaloes: the catalogue that `kith fof` finds. Collective.

    Each argument is the command's option of that name, and messages call it so: `--link-length` is `link_length`.
    Lengths are in the file's units. What the command would note goes to the logger "kith" as warnings.

    Args:
        snapshot: A path as `read` takes it, or what `read` gave. Its arrays are used as they now are, and any field
            that it lacks comes from its file.
        b: The link length in mean spacings; 0.2 unless `link_length` is given.
        link_length: The link length in the file's unit, in place of `b`.
        min_members: Smaller groups are left out.
        types: The particle types that link, by number or by a name such as "gas" or "stars". By default, dark matter.
        attach: Types that join the group of their nearest linking particle.
        attach_rule: "gadget" reaches 8 link lengths and counts attached particles toward `min_members`; "swift" reaches
            less than one and does not. By default, "gadget", with a notice for a SWIFT snapshot.
        overdensities: The spheres to measure round each group, such as "200c", "200m" and "vir".
        observer: A position from which to measure radial velocities, for a light cone.
        subhaloes: Also finds the bound subhaloes of each group.
        softening: Comoving and Plummer-equivalent, for all types or for each. By default, the file's.
        gravitational_constant: In the file's units, in place of the value that those give.
        density_neighbours: SUBFIND's DesNumNgb. By default, that of the run's own SUBFIND, or 64.
        link_neighbours: Its DesLinkNgb, which is also the smallest subhalo. By default the run's, or 20.
        properties: Any of "spin", "shape", "vmax", "concentration", "profiles" and "apertures", or "all".
        profile_radii: Multiples of the radius of the first overdensity sphere, inside which to give the mass.
        apertures: Physical radii, inside which to give the mass of the members.
        members: Keeps the member list and each particle's group.
        densest: Finds each group's densest particle, at the cost of a neighbour search.
        plot: A PNG file to draw the density, the mass function and the largest group's subhaloes in.
        box: In place of the file's; 0 is open.
        dtype: Of the positions, as in `read`.
        columns: Those that hold the coordinates, as in `read`.
        mass: One mass for all particles, or the field that holds them.
        velocities: Another field for them, or "none". Likewise `ids` and `potentials`.
        omega_matter: In place of the file's, like the rest of the cosmology and the units, which are in cgs.
        comm: An mpi4py communicator, or one of `ThreadRanks`. `Tree` describes it, and `device` and `context`.

    Returns:
        This rank's block of the groups, the largest first. `Haloes.write` saves it.
    """
    given = dict(locals())
    context = context_for(comm, device, context)
    with context._turn.of("haloes"):
        options = _options(given)
        if isinstance(snapshot, Snapshot):
            path, held = _held(snapshot, options)
        else:
            path, held = encoded(snapshot), None
        context._turn.meet(f" with {options}" + ("" if held is None else f" and the arrays {sorted(held)}"))
        contents, notices = _core.haloes(context._core, path, held=held, **options)
        log(notices)
        return Haloes._of(contents, context)


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments as `_core` takes them."""

    def words(names: str | Sequence[str]) -> list[str]:
        return names.split(",") if isinstance(names, str) else [str(name) for name in names]

    def real(name: str) -> float | None:
        value = None if given[name] is None else _inputs.real(given[name], name)
        signed = name in ("omega_lambda", "redshift")
        if value is not None and not (math.isfinite(value) and (signed or value >= 0)):
            raise ValueError(f"{name} must be finite{'' if signed else ' and not negative'}, but is {value}")
        return value

    rule = given["attach_rule"]
    return {
        **{name: real(name) for name in _REALS},
        **{name: _inputs.reals(given[name], name) for name in ("observer", "softening", "profile_radii", "apertures")},
        **{name: type_list(given[name]) for name in ("types", "attach")},
        **{name: words(given[name]) for name in ("overdensities", "properties")},
        **{name: bool(given[name]) for name in ("subhaloes", "members", "densest")},
        **{
            name: "" if given[name] is None else str(given[name])
            for name in ("mass", "velocities", "ids", "potentials")
        },
        **{
            name: None if given[name] is None else _inputs.integer(given[name], name)
            for name in ("density_neighbours", "link_neighbours")
        },
        "min_members": _inputs.integer(given["min_members"], "min_members"),
        "attach_rule": None if rule is None else _inputs.choice(rule, ("gadget", "swift"), "attach_rule"),
        "units_per_h": None if given["units_per_h"] is None else bool(given["units_per_h"]),
        "plot": b"" if given["plot"] is None else encoded(given["plot"]),
        "box": _inputs.box(given["box"]),
        "precision": precision_choice(given["dtype"]),
        "columns": [str(column) for column in given["columns"]],
    }


def _held(snapshot: Snapshot, options: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """A snapshot's path and its packed arrays. Adds to `options` how it was read."""
    source = snapshot._source
    if source is None:
        raise ValueError("this Snapshot did not come from kith.read; Tree.catalogue takes any other set of particles")
    if options["columns"] or options["precision"]:
        raise ValueError("a Snapshot already has its columns and dtype; give them to kith.read")
    arrays = {name: getattr(snapshot, name) for name in ("positions", "masses", "velocities", "potentials")}
    held = {name: _packed(values) for name, values in (arrays | snapshot.extras).items() if values is not None}
    held |= {
        name: values.astype(np.float64) for name, values in held.items() if name in arrays and values.dtype.kind != "f"
    }
    if snapshot.ids is not None:
        held["ids"] = np.ascontiguousarray(snapshot.ids).astype(np.int64, casting="same_kind", copy=False)
    _inputs.check_point_shape(held["positions"].shape, "the snapshot's positions")
    options |= {"held_types": source.types, "columns": source.columns}
    options["precision"] = precision_choice(held["positions"].dtype)
    if not options["box"] and not np.array_equal(_inputs.box(snapshot.box), source.box or []):
        options["box"] = _inputs.box(snapshot.box) or [0.0]
    return source.path, held


def _packed(values: Any) -> Any:
    array = np.ascontiguousarray(values)
    return array if array.dtype in (np.float32, np.float64, np.int32, np.int64) else array.astype(np.float64)
