"""Errors that say what to write instead, for calls that follow the habits of SciPy's KDTree."""

import inspect
from collections.abc import Callable
from typing import Any

from ._inputs import is_scalar
from ._results import Padded

_BEFORE_POSITIONS = {"k": "queries", "radius": "queries", "edges": "others"}
_KEYWORDS = {"boxsize": "box", "distance_upper_bound": "max_distance", "r": "radius", "return_sorted": "sort"}
_METHODS = {
    "query": "knn(k, queries)",
    "query_ball_point": "radius_search(radius, queries)",
    "query_ball_tree": "radius_search(radius, queries)",
    "query_pairs": "radius_search(radius, exclude_self=True)",
    "count_neighbors": "pairs(edges, others)",
    "sparse_distance_matrix": "radius_search(radius, queries)",
}
_DROP_IN = "or use kith.scipy.KDTree, which has SciPy's interface"


def _shape(value: Any) -> tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return (len(value), *_shape(value[0])) if value else (0,)
    return tuple(getattr(value.values if isinstance(value, Padded) else value, "shape", ()))


def _holds_positions(value: Any, following: Any) -> bool:
    """Whether `value`, which was given for k, radii or edges, can only have been meant for positions."""
    shape = _shape(value)
    if not shape:
        return hasattr(type(value), "knn") or hasattr(type(value), "count_neighbors")  # a tree
    return (len(shape) > 1 and shape[1] > 1) or is_scalar(following)


def check_for(function: Callable[..., Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], None]:
    """A check of a call's arguments, which raises if they are in SciPy's order or have SciPy's names."""
    parameters = inspect.signature(function).parameters
    names = list(parameters)
    takes_more = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    renamed = {old: new for old, new in _KEYWORDS.items() if new in names or (takes_more and new == "max_distance")}
    first = next((name for name in names[:2] if _BEFORE_POSITIONS.get(name) in names), None)
    call = function.__qualname__.removesuffix(".__init__")

    def check(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if first and len(args) > (place := names.index(first)):
            positions = _BEFORE_POSITIONS[first]
            following = args[place + 1] if len(args) > place + 1 else kwargs.get(first)
            if _holds_positions(args[place], following):
                usage = ", ".join(name for name in names[: names.index(positions) + 1] if name != "self")
                raise TypeError(
                    f"{call} takes {first} first, and then the positions of the {positions}: "
                    f"write {function.__name__}({usage}), {_DROP_IN}"
                )
        for old in kwargs:
            if old in renamed:
                raise TypeError(f"{call} has no argument '{old}': write {renamed[old]}, {_DROP_IN}")

    return check


def missing_method(name: str) -> AttributeError:
    hint = f": write {_METHODS[name]}, {_DROP_IN}" if name in _METHODS else ""
    return AttributeError(f"'Tree' object has no attribute '{name}'{hint}")
