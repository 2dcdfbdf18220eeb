"""Turns the named arrays that a query returns into its result, with the shapes and kind of the caller's arrays."""

import math
from typing import Any, TypeAlias

from . import _core, _inputs
from ._arguments import Arguments
from ._kinds import Array
from ._results import (
    COUNTS,
    Catalogue,
    Densities,
    DensityGradients,
    Grid,
    NeighbourLists,
    Neighbours,
    PairCounts,
    Subhaloes,
    Sums,
)

Arrays: TypeAlias = dict[str, _core.Array]

_CATALOGUE_TABLES = (  # These keep their second axis when it has one column.
    *("centres", "velocities", "densest_positions", "sizes_by_type", "masses_by_type"),
    *("overdensity_centres", "overdensity_radii", "overdensity_masses"),
    *("half_mass_radii_by_type", "spin_parameters", "concentrations", "profiles", "aperture_masses"),
)


def catalogue(given: Arguments, arrays: Arrays) -> Catalogue:
    nested = {name.partition(".")[2]: arrays.pop(name) for name in list(arrays) if name.startswith("subhaloes.")}
    columns = _catalogue_columns(given, arrays)
    if "sizes" in nested:
        columns["subhaloes"] = Subhaloes(
            **_catalogue_columns(given, nested),
            first_member=columns["first_member"],
            member_ids=columns.get("member_ids"),
        )
    return Catalogue(**columns)


def _catalogue_columns(given: Arguments, arrays: Arrays) -> dict[str, Any]:
    def shaped(name: str, array: _core.Array) -> Any:
        if name in COUNTS:
            return given.kind.number(array)
        if name in ("axes", "aperture_masses_by_type"):
            lists = 3 if name == "axes" else arrays["aperture_masses"].columns
            return given.kind.wrap(array, (array.rows, lists, array.columns // lists))
        return given.kind.table(array) if name in _CATALOGUE_TABLES or array.columns > 1 else given.kind.column(array)

    return {name: shaped(name, array) for name, array in arrays.items()}


def neighbour_lists(given: Arguments, arrays: Arrays) -> NeighbourLists:
    columns = {name: given.kind.column(array) for name, array in arrays.items()}
    return NeighbourLists(columns["offsets"], columns.get("distances"), columns["indices"])


def _shaped_like(given: Arguments, array: _core.Array, name: str) -> Array:
    """With the shape that the input of this name has after its first axis."""
    return given.kind.wrap(array, (array.rows, *(given.inputs[name].trailing if name in given.inputs else ())))


def densities(given: Arguments, arrays: Arrays) -> Densities:
    found = arrays["densities"]
    return Densities(
        given.kind.column(arrays["smoothing_lengths"]),
        given.kind.column(found) if found.columns == 1 else _shaped_like(given, found, "masses"),
        _shaped_like(given, arrays["means"], "field") if "field" in given.inputs else None,
    )


def density_gradients(given: Arguments, arrays: Arrays) -> DensityGradients:
    def shaped(name: str, array: _core.Array) -> Array:
        return given.kind.table(array) if name == "d_points" else _shaped_like(given, array, name.removeprefix("d_"))

    return DensityGradients(**{name: shaped(name, array) for name, array in arrays.items()})


def sums(given: Arguments, arrays: Arrays) -> Sums:
    return Sums(given.kind.table(arrays["sums"]), given.kind.column(arrays["found_radii"]))


def grid(given: Arguments, arrays: Arrays) -> Grid:
    kind, field = given.kind, given.inputs.get("field")
    shape = _inputs.grid_shape(given.values["cells"], arrays["low"].rows, given.values["project"])
    own = (arrays["densities"].rows // math.prod(shape[1:]), *shape[1:])
    return Grid(
        kind.wrap(arrays["densities"], own),
        None if field is None else kind.wrap(arrays["means"], own + field.trailing),
        shape,
        kind.small_column(arrays["low"]),
        kind.small_column(arrays["high"]),
        kind.number(arrays["first_plane"]),
        kind.number(arrays["mass"]),
    )


def pair_counts(given: Arguments, arrays: Arrays) -> PairCounts:
    found = {name: given.kind.small_column(array) for name, array in arrays.items()}
    if any(given.values[name] is not None and len(given.values[name]) for name in ("pi_edges", "mu_edges")):
        rows = len(given.values["edges"]) - 1
        found |= {name: found[name].reshape(rows, -1) for name in found.keys() - {"projected_correlation"}}
    return PairCounts(**found)


def neighbours(given: Arguments, arrays: Arrays) -> Neighbours:
    """Gives the rows the shapes and types of what the caller passed."""
    kind, distances = given.kind, arrays["distances"]
    shape = (distances.rows,) if given.values["kth_only"] else (distances.rows, distances.columns)
    result = Neighbours(kind.wrap(distances, shape), kind.wrap(arrays["indices"], shape))
    for number, attribute in enumerate(given.attributes):
        array = arrays[f"attribute{number}"]
        values = kind.wrap(array, shape + attribute.trailing)
        result.attributes += (values if array.dtype == attribute.dtype else kind.cast(values, attribute.dtype),)
    if "query_indices" in arrays:
        result.query_indices = kind.column(arrays["query_indices"])
    return result
