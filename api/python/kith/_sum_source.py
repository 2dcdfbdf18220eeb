"""Turns the body of a user's sum into the function that the library compiles, by giving names to what it can read."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_BUILT_IN = ("i", "j", "dx", "r", "r2", "term", "dimensions", "Real", "radius")


def complete(
    body: str, attributes: Mapping[str, Any], query_attributes: Mapping[str, Any], constants: Mapping[str, Any]
) -> str:
    if not isinstance(body, str):
        raise TypeError(f"the source of a sum must be text, not {type(body).__name__}")
    lines = [
        '#line 1 "the names for the source"',
        "void neighbour_terms(const kith::NeighbourPair<Real>& kith_pair, const double* kith_constants, Real* term) {",
        _particle("i", "query", query_attributes),
        _particle("j", "neighbour", attributes),
        "[[maybe_unused]] const kith::Point<Real>& dx = kith_pair.separation;",
        "[[maybe_unused]] const Real r2 = kith_pair.square, r = kith_pair.distance();",
        *(
            f"[[maybe_unused]] const Real {name} = kith_constants[{number}];"
            for number, name in enumerate(_names(constants, "constants", _BUILT_IN))
        ),
        "{",
        '#line 1 "source"',
        body,
        "}}",
    ]
    return "\n".join(lines)


def _names(named: Mapping[str, Any], what: str, taken: tuple[str, ...]) -> list[str]:
    if not isinstance(named, Mapping):
        raise TypeError(f"the {what} of a sum must be a dict, whose keys are their names in the source")
    for name in named:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()) or name in taken:
            raise ValueError(f"{name!r} cannot be the name of one of the {what}")
    return list(named)


def _particle(variable: str, role: str, attributes: Mapping[str, Any]) -> str:
    """An attribute with one value for each point is a number, and any other a pointer to its row."""
    members, values, column = ["Real radius;"], [f"kith_pair.{role}_radius"], 0
    for name in _names(attributes, "attributes", ("radius",)):
        trailing = np.shape(attributes[name])[1:]
        members.append(f"const Real* {name};" if trailing else f"Real {name};")
        values.append(f"kith_pair.{role} + {column}" if trailing else f"kith_pair.{role}[{column}]")
        column += math.prod(trailing)
    return f"[[maybe_unused]] const struct {role.title()} {{ {' '.join(members)} }} {variable}{{{', '.join(values)}}};"
