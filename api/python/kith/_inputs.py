"""Brings arguments into the forms that `_core` reads. An array is copied only if its type or layout demands it."""

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _units
from ._kinds import Array, Kind, Shape, adopt, is_traced, name_of

Adopt: TypeAlias = Callable[[Array], tuple[Kind, Array]]


class Input(NamedTuple):
    """An array that is ready for `_core`, and what the caller gave."""

    exported: object
    kind: Kind
    dtype: str
    trailing: Shape  # The caller's shape after the first axis.
    empty: bool


def precision_of(dtype: str, name: str) -> str:
    """The precision in which values of this type are computed with."""
    if dtype == "float64" or dtype.startswith(("int", "uint")):
        return "float64"
    if dtype in ("float32", "float16", "bfloat16"):
        return "float32"
    raise TypeError(f"{name} must hold integers, or real numbers of at most 64 bits, not {dtype}")


def check_point_shape(shape: Shape, name: str) -> None:
    if len(shape) != 2:
        hint = "; use x[:, None] for points on a line, or x[None] for one point" if len(shape) == 1 else ""
        raise ValueError(f"{name} must have the shape (count, dimensions), not {tuple(shape)}{hint}")


def row_width(shape: Shape, name: str) -> int:
    """How many values an array of this shape has for each point."""
    if not shape or 0 in shape[1:]:
        raise ValueError(f"{name} must have a value, or a row of values, for each point; its shape is {shape}")
    return math.prod(shape[1:])


def holds_float64(value: Array) -> bool:
    """Lists do not: like Python's numbers, they take the precision of the arrays that they meet."""
    if value is None or isinstance(value, list | tuple):
        return False
    typed = value if hasattr(type(value), "dtype") else adopt(_units.strip(value, "an array"))[1]
    return str(typed.dtype).lower().endswith(("float64", "f8"))


def points(value: Array, name: str, stream: int, precision: str | None = None, adopt: Adopt = adopt) -> Input:
    kind, array = adopt(value)
    check_point_shape(array.shape, name)
    dtype, empty = kind.dtype(array), array.shape[0] == 0  # The type of an empty array does not matter.
    own_precision = "float32" if empty and not dtype.startswith(("float", "int", "uint")) else precision_of(dtype, name)
    if precision == "float32" and dtype == "float64" and not empty and not isinstance(value, list | tuple):
        raise ValueError(f"{name} are float64 but the tree is float32; cast one to the type of the other")
    wanted = precision or own_precision
    if dtype != wanted:
        array = kind.cast(array, wanted)
    return Input(kind.export(array, stream), kind, dtype, tuple(array.shape[1:]), empty)


def _integer_type(dtype: str, name: str) -> str:
    if not dtype.startswith(("int", "uint")):
        raise TypeError(f"{name} must hold integers, not {dtype}")
    return "int64" if dtype in ("int64", "uint64", "uint32") else "int32"


def _real_type(dtype: str, name: str) -> str:
    return "float32" if dtype == "bool" else precision_of(dtype, name)


def _carrier_type(dtype: str, name: str) -> str:
    """A type from which every value comes back unchanged."""
    if dtype == "bool" or dtype.startswith(("int", "uint")):
        return "int64" if dtype.endswith("64") else "int32"
    return precision_of(dtype, name)


_TYPES = {"integers": _integer_type, "reals": _real_type, "anything": _carrier_type}


def field(value: Array, name: str, stream: int, holding: str, adopt: Adopt = adopt) -> Input:
    """Values for each point, of any shape after the first axis."""
    kind, array = adopt(value)
    dtype, shape = kind.dtype(array), tuple(array.shape)
    width = row_width(shape, name)
    try:
        wanted = _TYPES[holding](dtype, name)
    except TypeError:
        if shape[0] > 0:
            raise
        wanted = "int32"  # An empty array takes the type that the other ranks give.
    if dtype != wanted:
        array = kind.cast(array, wanted)
    if len(shape) > 1:
        array = kind.with_adjacent_columns(array.reshape(shape[0], width))
    return Input(kind.export(array, stream), kind, dtype, shape[1:], shape[0] == 0)


def _refuse_traced(value: object, name: str) -> None:
    if is_traced(value):
        raise TypeError(f"{name} cannot be traced; pass a Python number, or name it in jax.jit's static_argnames")


def integer(value: Any, name: str) -> int:
    _refuse_traced(value, name)
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if abs(number) >= 2**63:
        raise ValueError(f"{name} is {number}, which is out of range")
    return number


def real(value: Any, name: str, unit: _units.Unit | None = None, reference: str = "the points") -> float:
    _refuse_traced(value, name)
    value = _units.convert(value, name, unit, reference)
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(np.asarray(value) if isinstance(value, np.ndarray) else value)  # Astropy's own float refuses units.


def is_scalar(value: Any) -> bool:
    return isinstance(value, numbers.Number) or getattr(value, "ndim", None) == 0


def reals(values: Any, name: str, unit: _units.Unit | None = None, reference: str = "the points") -> list[float]:
    """A short list from None, a number, a sequence or an array."""
    if values is None:
        return []
    _refuse_traced(values, name)
    if is_scalar(values):
        values = [values]
    elif hasattr(values, "__array__"):  # Iterating gives a data frame's column names, and placeholders under jax.jit.
        values = adopt(_units.convert(values, name, unit, reference))[1].tolist()
    return [real(value, name, unit, reference) for value in values]


def box(lengths: Any, unit: _units.Unit | None = None) -> list[float]:
    """None, like 0, is an open axis."""
    if isinstance(lengths, list | tuple):
        lengths = [0 if length is None else length for length in lengths]
    refuse_box_matrix(lengths, "box")
    return reals(lengths, "box", unit)


def refuse_box_matrix(box: Any, name: str) -> None:
    """Other programs give a box as the matrix of its edges, or by its corners."""
    is_nested = isinstance(box, list | tuple) and any(
        isinstance(row, list | tuple) or getattr(row, "ndim", 0) > 0 for row in box
    )
    if is_traced(box) or not (is_nested or getattr(box, "ndim", 0) > 1):
        return
    matrix = np.array(box if is_nested else adopt(_units.strip(box, name))[1].tolist(), object)
    advice = ""
    if matrix.shape == (3, 3) and matrix[~np.eye(3, dtype=bool)].any():
        advice = ". This cell is tilted, and Kith has only boxes whose sides lie along the axes"
    elif matrix.shape == (3, 3):
        advice = f". For the matrix of a cell, pass its diagonal: np.diag({name})"
    elif matrix.shape == (2, 2):
        advice = ". Pass the diagonal of a cell's matrix, or the upper bounds less the lower ones"
    elif matrix.ndim == 2 and 2 in matrix.shape:
        advice = ". For bounds, pass the upper less the lower; the points need not start at 0"
    raise ValueError(f"{name} must be one length, or one for each axis, not of the shape {matrix.shape}{advice}")


def grid_shape(cells: Any, dimensions: int, project: str) -> Shape:
    """The cells along each axis that is not projected."""
    counts, axes = reals(cells, "cells"), max(dimensions - (project != "none"), 1)
    if len(counts) not in (1, axes) or not all(count >= 1 and count.is_integer() for count in counts):
        raise ValueError(f"cells must be one positive integer, or one for each of {axes} axes, not {cells}")
    return tuple(map(int, counts * (axes // len(counts))))


def choice(value: str, choices: Sequence[str], name: str) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def dtype_name(dtype: Any) -> str:
    """Of a NumPy or PyTorch type, or of its name."""
    if str(dtype).startswith("torch."):
        return str(dtype).removeprefix("torch.")
    return name_of(dtype)


def index_dtype(dtype: Any, default: str) -> str:
    name = default if dtype is None else dtype_name(dtype)
    choice(name, ("int64", "int32"), "index_dtype")
    return name
