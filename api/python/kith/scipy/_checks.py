"""Reads arguments as SciPy does, and refuses those that ask for what Kith lacks."""

import math
from typing import Any

import numpy as np

from .. import _inputs
from .._host_tree import MOST_DIMENSIONS, Indices, Reals
from .._kinds import Shape


def _coordinates(given: Any, name: str) -> Reals:
    array = np.asarray(given)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} holds complex data, but coordinates must be real")
    array = np.ascontiguousarray(array, np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    return array


def data(given: Any) -> Reals:
    points = _coordinates(given, "data")
    if points.ndim != 2:
        raise ValueError(f"data must have the shape (n, m), for n points in m dimensions, not {points.shape}")
    if not 1 <= points.shape[1] <= MOST_DIMENSIONS:
        raise ValueError(f"data has {points.shape[1]} dimensions, but Kith searches in 1 to {MOST_DIMENSIONS}")
    return points


def queries(given: Any, dimensions: int) -> tuple[Reals, Shape]:
    """A table of the queries, and the shape in which they were arranged."""
    points = _coordinates(given, "x")
    if points.shape[-1] != dimensions:
        raise ValueError(f"x must consist of vectors of length {dimensions}, but its shape is {points.shape}")
    return points if points.ndim == 2 else points.reshape(-1, dimensions), points.shape[:-1]


def periods(boxsize: Reals | None, mins: Reals, maxes: Reals) -> Reals | None:
    """Kith's box for SciPy's, in which an axis is open unless its size is positive, and the data must lie."""
    if boxsize is None or not (periodic := boxsize > 0).any():
        return None
    if (outside := periodic & ((mins < 0) | (maxes >= boxsize))).any():
        axis = outside.argmax()
        raise ValueError(
            f"the data must lie in the periodic box [0, {boxsize[axis]}), but on axis {axis} they run from "
            f"{mins[axis]} to {maxes[axis]}"
        )
    return np.where(periodic, boxsize, 0.0)


def require_euclidean(p: float) -> None:
    if p != 2:
        raise ValueError(f"p is {p}, but Kith has only the Euclidean distance, p=2")


def ranks(k: Any) -> int | Indices:
    """The number of nearest neighbours that are wanted, or a list of their ranks, from 1."""
    if type(k) is int and k >= 1:
        return k
    array = np.asarray(k)
    is_numbers = array.dtype.kind in "iuf" and array.ndim <= 1 and array.size > 0
    if not (is_numbers and ((array >= 1) & (array < 2.0**63) & (array == np.floor(array))).all()):
        raise ValueError(f"k must be an integer or a sequence of integers, from 1 up, not {k!r}")
    return int(array) if array.ndim == 0 else array.astype(np.int64)


def length(given: Any, name: str) -> float:
    value = _inputs.real(given, name)
    if math.isnan(value) or value < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return value


def lengths(given: Any, name: str) -> Reals:
    values = np.asarray(given, np.float64)
    length(values.min(initial=0), name)
    return values


def weights(given: Any, count: int) -> Reals | None:
    if given is None:
        return None
    values = np.ascontiguousarray(given, np.float64)
    if values.shape != (count,):
        raise ValueError(f"a tree of {count} points needs as many weights, but their shape is {values.shape}")
    return values


def threads(workers: int | None) -> int | None:
    """None stands for Kith's default."""
    if workers is None or (count := _inputs.integer(workers, "workers")) == -1:
        return None
    if count < 1:
        raise ValueError(f"workers must be -1 or positive, not {count}")
    return count
