"""The arguments of one query, which `_core` asks for by name, each as the type that its option has in C++."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from . import _inputs, _units
from ._kinds import Kind, adopt
from ._results import Particles
from ._turns import Turn

_CPP_NAMES = {"index_dtype": "index_type", "positions": "points"}
_NOT_IN_CPP = ("self", "capacity")
_INTEGER_FIELDS = ("ids", "query_ids", "types", "candidates")
_LENGTHS = (
    *("points", "queries", "others", "link_length", "max_distance", "radius", "radii", "edges", "observer"),
    *("softening", "softenings", "length", "lengths", "found_lengths", "low", "high", "eps", "pi_edges"),
)
_DERIVED_UNITS = {  # The powers of the units of the points, masses and velocities.
    "gravitational_constant": {"points": 1, "masses": -1, "velocities": 2},
    "hubble_rate": {"points": -1, "velocities": 1},
    "internal_energies": {"velocities": 2},
}
_DTYPES = ("bool", "bfloat16", *(f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)))


class Arguments:
    """Converts each value when it is asked for, and remembers what the caller gave, to shape the results alike."""

    def __init__(
        self, parameters: dict[str, Any], kind: Kind, precision: str, stream: int, unit: _units.Unit | None, turn: Turn
    ) -> None:
        self.values = {
            _CPP_NAMES.get(name, name): value for name, value in parameters.items() if name not in _NOT_IN_CPP
        }
        self._adopt: _inputs.Adopt = adopt
        self.inputs: dict[str, _inputs.Input] = {}
        self.attributes: list[_inputs.Input] = []
        self._tree_kind, self._precision, self._stream, self._unit, self._turn = kind, precision, stream, unit, turn
        if self.values.get("radius") is not None and not _inputs.is_scalar(self.values["radius"]):
            self.values["radii"] = self.values.pop("radius")
        if (lengths := self.values.pop("smoothing_lengths", None)) is not None:
            self.values["length" if _inputs.is_scalar(lengths) else "lengths"] = lengths
        for name in ("attached", "background"):
            self._spread(name, self.values.pop(name, None))

    def _spread(self, name: str, particles: Particles | None) -> None:
        if particles is None:
            return
        if not isinstance(particles, Particles):
            raise TypeError(f"{name} must be a kith.Particles, not {type(particles).__name__}")
        for member in (field.name for field in dataclasses.fields(Particles)):
            self.values[f"{name}.{_CPP_NAMES.get(member, member)}"] = getattr(particles, member)

    @cached_property
    def kind(self) -> Kind:
        """The kind of array in which results go back: that of the queries or, without any, of the tree's points."""
        if self.values.get("queries") is None:
            return self._tree_kind
        self.points("queries")
        return self.inputs["queries"].kind

    def _wanted_unit(self, name: str) -> tuple[_units.Unit | None, str]:
        """The unit that a value must be in, and whose unit that is."""
        member = name.rpartition(".")[2]
        if name == "overdensities":
            return _units.density(_units.unit_of(self.values["masses"]), self._unit), "the masses or the points"
        if name == "profile_radii":
            return None, "multiples of a radius"
        if name == "mu_edges":
            return None, "cosines"
        if name == "apertures":
            return _units.physical(self._unit), "the points"
        if powers := _DERIVED_UNITS.get(member):
            units = {of: self._unit if of == "points" else _units.unit_of(self.values[of]) for of in powers}
            return _units.product(*((units[of], powers[of]) for of in powers)), "the " + " or the ".join(powers)
        if member in _LENGTHS:
            return self._unit, "the points"
        return _units.unit_of(self.values[member]), f"the tree's {member}"  # which other particles' fields follow

    def _in_wanted_unit(self, name: str) -> Any:
        return _units.convert(self.values[name], name, *self._wanted_unit(name))

    def plain(self, conversion: str, name: str) -> object:
        value = self.values[name]
        if conversion == "flag":
            return bool(value)
        if conversion == "text":
            return value
        if conversion == "integer":
            return _inputs.integer(value, name)
        return (_inputs.real if conversion == "real" else _inputs.reals)(value, name, *self._wanted_unit(name))

    def choice(self, name: str, choices: Sequence[str]) -> int:
        value = self.values[name]
        if name == "index_type":
            value = _inputs.index_dtype(value, self.kind.index_dtype())
        return _inputs.choice(value, choices, name)

    def points(self, name: str) -> object:
        if self.values[name] is None:
            return None
        if name not in self.inputs:
            self.inputs[name] = _inputs.points(
                self._in_wanted_unit(name), name, self._stream, self._precision, self._adopt
            )
        return self.inputs[name].exported

    def field(self, name: str) -> object:
        if self.values[name] is None:
            return None
        holding = "integers" if name.rpartition(".")[2] in _INTEGER_FIELDS else "reals"
        self.inputs[name] = _inputs.field(
            self._in_wanted_unit(name), "radius" if name == "radii" else name, self._stream, holding, self._adopt
        )
        return self.inputs[name].exported

    def fields(self, name: str) -> list[object]:
        if not isinstance(self.values[name], list | tuple):
            raise TypeError(f"{name} must be a list of arrays, such as [masses]")
        holding = "reals" if "source" in self.values else "anything"
        self.attributes = [
            _inputs.field(_units.strip(each, "an attribute"), "an attribute", self._stream, holding, self._adopt)
            for each in self.values[name]
        ]
        return [attribute.exported for attribute in self.attributes]

    def compare_ranks(self) -> None:
        """Checks what `_core` cannot see: the units of arrays, and the types of attributes before they are widened."""
        if self._turn.core.ranks == 1:
            return
        arrays = {name: self.values[name] for name in self.inputs if name not in _LENGTHS and "." not in name}
        arrays |= {f"attribute {number}": values for number, values in enumerate(self.values.get("attributes", ()))}
        units = {f"the unit of {name}": _units.fingerprint(values) for name, values in arrays.items()}
        dtypes = {
            f"the dtype of attribute {number}": None if given.empty else _DTYPES.index(given.dtype)
            for number, given in enumerate(self.attributes)
        }
        agreed, _ = self._turn.agree(units | dtypes, f" with the arrays [{', '.join(arrays)}]" if arrays else "")
        self.attributes = [
            given if dtype is None else given._replace(dtype=_DTYPES[dtype])
            for given, dtype in zip(self.attributes, map(agreed.get, dtypes))
        ]
