"""Arrays and numbers that carry units, as unyt, swiftsimio, Astropy, pint and pynbody make them.

Kith computes with plain numbers, in the unit of the tree's points. Every other length is converted to that unit.
"""

import functools
import operator
import zlib
from typing import Any, NamedTuple

import numpy as np


class Unit(NamedTuple):
    unit: Any
    comoving: bool | None
    """Whether it is comoving, if the library records that apart from the unit, as swiftsimio does."""

    def __str__(self) -> str:
        return {None: "", True: "comoving ", False: "physical "}[self.comoving] + str(self.unit)


def unit_of(value: Any) -> Unit | None:
    """None for plain and dimensionless values."""
    # The class is asked first, since a data frame's attributes include its columns.
    if not (hasattr(type(value), "in_units") or hasattr(type(value), "to")):
        return None
    unit = getattr(value, "units", getattr(value, "unit", None))
    if unit is None or str(unit) in ("", "1", "dimensionless", "NoUnit()"):
        return None
    return Unit(unit, getattr(value, "comoving", None))


def fingerprint(value: Any) -> int | None:
    """A number for ranks to compare, or None if the value has no unit."""
    unit = unit_of(value)
    return unit and zlib.crc32(str(unit).encode())


def strip(value: Any, name: str) -> Any:
    """The value in its own unit, in a form that NumPy takes without a warning."""
    if isinstance(value, list | tuple) and _holds_units(value):
        raise TypeError(f"{name} is a list of values with units; make one array of them, with one unit")
    return value.magnitude if hasattr(type(value), "magnitude") else value


def restore(plain: Any, like: Any) -> Any:
    """The plain array with the class and unit of `like`, if that has a unit."""
    if unit_of(like) is None:
        return plain
    if isinstance(like, np.ndarray):
        return np.ndarray.__array_wrap__(like, plain)  # The subclass copies its unit as it does for a slice.
    return type(like)(plain, like.units)


def _holds_units(items: list[Any] | tuple[Any, ...]) -> bool:
    if set(map(type, items)) <= {float, int}:
        return False
    return any(_holds_units(item) if isinstance(item, list | tuple) else unit_of(item) for item in items)


def convert(value: Any, name: str, to: Unit | None, reference: str = "the points") -> Any:
    """The value in `to`, the unit of `reference`. A plain value is taken to be in that unit already."""
    own = unit_of(value)
    if own is None:
        return strip(value, name)
    if to is None:
        raise ValueError(f"{name} has the unit {own}, but {reference} have no unit; give units to both or to neither")
    mismatch = ValueError(f"{name} has the unit {own}, which does not convert to {to}, the unit of {reference}")
    if {own.comoving, to.comoving} == {True, False}:
        raise mismatch
    if type(own.unit) is type(to.unit) and own.unit == to.unit:
        return strip(value, name)
    try:
        return strip(value.in_units(to.unit) if hasattr(value, "in_units") else value.to(to.unit), name)
    except Exception as error:
        raise mismatch from error


def density(mass: Unit | None, length: Unit | None) -> Unit | None:
    return Unit(mass.unit / length.unit**3, length.comoving) if mass and length else None


def physical(length: Unit | None) -> Unit | None:
    return Unit(length.unit, None if length.comoving is None else False) if length else None


def product(*powers: tuple[Unit | None, int]) -> Unit | None:
    """Of units, each to a power. None if any is plain."""
    factors = [unit.unit**power for unit, power in powers if unit]
    return Unit(functools.reduce(operator.mul, factors), None) if len(factors) == len(powers) else None
